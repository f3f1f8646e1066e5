// Sends dropped scans to the service, and shows its answers.

const GUESSES = 5;
const byId = (id) => document.getElementById(id);
const made = (tag, properties) => Object.assign(document.createElement(tag), properties);
let request = new AbortController();

function verdict(row) {
  if (row.status === "unreadable") return ["Cannot be read", ""];
  if (row.status === "blank") return ["Blank", "No writing was found."];
  if (row.status === "ok") return [row.label, "The model is sure enough of this."];
  if (row.safe_label) return [row.safe_label, "The model is sure of this group, but not of the script within it."];
  if (row.status === "unfamiliar") return ["Unfamiliar", "This is unlike anything that the model was trained on."];
  return ["Uncertain", "The model is not sure enough of any of these."];
}

function card(row, file) {
  const article = byId("answer").content.firstElementChild.cloneNode(true);
  const part = (name) => article.querySelector(`.${name}`);
  const [name, remark] = verdict(row);
  part("where").textContent = file.name + (row.pages > 1 ? `, page ${row.page} of ${row.pages}` : "");
  part("verdict").textContent = name;
  const second = row.second_label ? `Part of the text is in ${row.second_label}.` : "";
  const route = row.ocr_model ? `OCR model: ${row.ocr_model}.` : "";
  const message = row.message && `${row.message[0].toUpperCase()}${row.message.slice(1)}.`;
  part("remark").textContent = [remark, second, route, message].filter(Boolean).join(" ");
  const likeliest = Object.entries(row.probabilities).sort((one, other) => other[1] - one[1]);
  // Probabilities come rounded, so the classes at 0 are in no order of likelihood.
  for (const [label, value] of likeliest.filter(([, value]) => value > 0).slice(0, GUESSES)) {
    part("guesses").append(
      made("span", { textContent: label }),
      made("progress", { value, ariaLabel: label }),
      made("span", { textContent: `${Math.round(100 * value)}%` }),
    );
  }
  if (row.pages === 1) addPicture(article, file);
  return article;
}

// Browsers show only some formats. The others go without a picture.
function addPicture(article, file) {
  const picture = made("img", { src: URL.createObjectURL(file), alt: "The scan" });
  picture
    .decode()
    .then(() => article.prepend(picture), () => {})
    .finally(() => URL.revokeObjectURL(picture.src));
}

async function classify(files) {
  request.abort();
  const { signal } = (request = new AbortController());
  byId("answers").replaceChildren();
  const failures = [];
  for (const file of files) {
    byId("progress").textContent = `Reading ${file.name}…`;
    const body = new FormData();
    body.append("file", file);
    try {
      const response = await fetch("classify", { method: "POST", body, signal });
      const answer = await response.json();
      if (response.ok) byId("answers").append(...answer.map((row) => card(row, file)));
      else failures.push(`${file.name}: ${answer.detail}`);
    } catch {
      if (signal.aborted) return;
      failures.push(`${file.name} could not be sent. Check that it is a file, and that the service is running.`);
    }
  }
  byId("progress").textContent = failures.join(" ");
}

byId("file").addEventListener("change", ({ target }) => {
  classify([...target.files]);
  target.value = "";
});
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    event.preventDefault();
    byId("drop").classList.toggle("over", kind === "dragover");
    if (kind === "drop") classify([...event.dataTransfer.files]);
  });
}

const { model, classes } = await (await fetch("health")).json();
byId("model").textContent = `Model ${model} knows only these: ${classes.join(", ")}.`;
