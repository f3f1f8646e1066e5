// Not a module, so that it runs even where modules cannot, and can say why the rest does not.

function fail(words) {
  Object.assign(document.getElementById("said"), { className: "notes", textContent: words });
}

if (location.protocol === "file:") {
  fail("Browsers load no model from a disk. Put this folder on a web server, or run paleotype demo with --serve.");
} else {
  import("./main.js").catch((error) => fail(`The model could not be loaded: ${error.message}. Try reloading.`));
}
