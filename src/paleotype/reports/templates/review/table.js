// The table of decisions, written as spreadsheet.py writes CSV, and read back.

const NOT_READ_AS_TEXT = /^(\s*[=+\-@]|['\t\r\n]|\s*\p{Nd}[\p{Nd}\s.,:/%e+\-]*$|(true|false)$)/iu;
const PLAIN_INTEGER = /^(0|[1-9][0-9]{0,10})$/;

const textCell = (text) => (NOT_READ_AS_TEXT.test(text) && !PLAIN_INTEGER.test(text) ? `'${text}` : text);
const cellText = (cell) => (textCell(cell.slice(1)) === cell ? cell.slice(1) : cell);
const quoted = (text) => `"${textCell(text).replaceAll('"', '""')}"`;

class TableError extends Error {}

/** Paths are absolute, so the table trains from wherever it is saved. The mark tells Excel that it is UTF-8. */
function writeTable(pairs) {
  const lines = pairs.map(([page, label]) => [quoted(page.path), page.page, quoted(page.book), quoted(label)]);
  return `\ufeff${["path,page,book,label", ...lines].join("\n")}\n`;
}

/** Pairs of a page and its label, and the number of labelled rows that name no readable page here. */
function readTable(text, pages) {
  if (text.includes("\ufffd")) throw new TableError("is not UTF-8 text. Save it as CSV UTF-8.");
  const [header, ...rows] = csvRows(text);
  const column = (name) => header.findIndex((cell) => folded(cell) === folded(name));
  const [path, number, label] = ["path", "page", "label"].map(column);
  if (path < 0 || label < 0) {
    throw new TableError("does not name a path and a label column in its first row. Start it with path,page,label.");
  }
  if (column("status") >= 0 && column("confidence") >= 0) {
    throw new TableError("holds the model's guesses, not decisions. Load a table that this page wrote.");
  }
  const readable = pages.filter((page) => page.status !== "unreadable");
  const [byPath, byName] = ["path", "name"].map((key) => Map.groupBy(readable, (page) => page[key].normalize()));
  const labels = new Map();
  let strangers = 0;
  for (const row of rows.filter((cells) => tidied(cells[label] ?? ""))) {
    const written = row[path]?.normalize();
    const file = byPath.get(written) ?? byName.get(written) ?? [];
    const named = file.filter((page) => page.pages === 1 || !row[number] || page.page === Number(row[number]));
    for (const page of named) labels.set(page, row[label]);
    if (!named.length) strangers += 1;
  }
  return { pairs: [...labels], strangers };
}

function csvRows(text) {
  // A spreadsheet may have saved it again with its own separator.
  const separator = text.match(/[,;\t]/)?.[0] ?? ",";
  const cell = new RegExp(`(?:"([^"]*(?:""[^"]*)*)"|(?!")([^${separator}\r\n]*))(${separator}|\r\n?|\n|$)`, "y");
  const rows = [[]];
  while (cell.lastIndex < text.length) {
    const found = cell.exec(text);
    if (!found) throw new TableError(`has a stray quotation mark in row ${rows.length}. Mend it.`);
    const [, inQuotes, bare, end] = found;
    rows.at(-1).push(cellText(inQuotes?.replaceAll('""', '"') ?? bare));
    if (end !== separator) rows.push([]);
  }
  return rows;
}
