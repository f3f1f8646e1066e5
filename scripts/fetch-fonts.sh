#!/bin/sh
# Fetch into a folder the open fonts that the bundled `letters` model was pretrained on. Needs npm and apt.
set -eu
mkdir -p "$1/packages" && cd "$1/packages"

families="
aladin alegreya almendra amarante amita architects-daughter astloch asul bad-script balthazar bellefair
berkshire-swash bilbo bilbo-swash-caps caramel carattere cardo caudex caveat cedarville-cursive charm
charmonman condiment cookie cormorant-infant cormorant-upright courgette dawning-of-a-new-day delius
della-respira eagle-lake eb-garamond eczar engagement fanwood-text federant felipa fleur-de-leah fondamento
fruktur germania-one gochi-hand goudy-bookletter-1911 grechen-fuemen grenze-gotisch gupter handlee
homemade-apple im-fell-double-pica im-fell-dw-pica im-fell-english indie-flower inknut-antiqua italianno
jim-nightshade junge kalam kaushan-script kings kotta-one kristi la-belle-aurore lancelot linden-hill
lobster-two lugrasimo luxurious-roman macondo macondo-swash-caps manufacturing-consent marck-script
mea-culpa meddon medievalsharp merienda metamorphous milonga mirza modern-antiqua montez my-soul neucha
new-rocker niconne nothing-you-could-do nova-cut nova-script oregano overlock patrick-hand
petit-formal-script philosopher piedra pirata-one playball quintessential redressed reenie-beanie risque
romanesco rosarivo sassy-frass satisfy shadows-into-light simonetta sofia sorts-mill-goudy spirax sura
tangerine texturina trykker uncial-antiqua unifrakturcook unifrakturmaguntia vesper-libre vollkorn yrsa
zeyada
"
for family in $families; do
    tar -xzf "$(npm pack --silent "@fontsource/$family")" --wildcards '*-latin-[47]00-*.woff'
    # The regular and the italic; one family has only a bold.
    mv package/files/"$family"-latin-400-*.woff .. 2>/dev/null || mv package/files/"$family"-latin-700-*.woff ..
done

apt-get download fonts-gotico-antiqua fonts-blankenburg fonts-joscelyn
for archive in *.deb; do dpkg -x "$archive" debian; done
find debian -type f -name '*.[ot]tf' ! -name '*Initials*' -exec mv {} .. \;
cd .. && rm -r packages
