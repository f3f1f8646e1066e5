// The table of decisions, written as spreadsheet.py writes CSV, and read back.

const NOT_READ_AS_TEXT = /^(\s*[=+\-@]|['\t\r\n]|\s*\p{Nd}[\p{Nd}\s.,:/%e+\-]*$|(true|false)$)/iu;
const PLAIN_INTEGER = /^(0|[1-9][0-9]{0,10})$/;

const textCell = (text) => (NOT_READ_AS_TEXT.test(text) && !PLAIN_INTEGER.test(text) ? `'${text}` : text);
const cellText = (cell) => (textCell(cell.slice(1)) === cell ? cell.slice(1) : cell);
const quoted = (text) => `"${textCell(text).replaceAll('"', '""')}"`;

/** Paths are absolute, so the table trains from wherever it is saved. The mark tells Excel that it is UTF-8. */
function writeTable(rows) {
  const books = new Map(rows.toReversed().map(({ book }) => [folded(book), book])); // one spelling of each
  const lines = rows.map(({ path, page, book, label, withBook, checksum }) => {
    return [quoted(path), page, quoted(books.get(folded(book))), quoted(label), withBook ? "book" : "page", quoted(checksum)];
  });
  return `\ufeff${["path,page,book,label,decided_as,checksum", ...lines].join("\n")}\n`;
}

/** The rows that have a label, in the form of decisions. */
function readTable(text) {
  if (text.includes("\ufffd")) throw new InputError("It is not UTF-8 text. Save it as CSV UTF-8.");
  const [header, ...lines] = csvRows(text);
  const column = (name) => header.findIndex((cell) => folded(cell) === folded(name));
  const [path, page, book, label, decidedAs, checksum] = ["path", "page", "book", "label", "decided_as", "checksum"].map(column);
  if (path < 0 || label < 0) {
    throw new InputError("Its first row does not name a path and a label column. Start it with path,page,label.");
  }
  if (column("status") >= 0 && column("confidence") >= 0) {
    throw new InputError("It holds the model's guesses, not decisions. Load a table that this page wrote.");
  }
  const rows = lines.filter((cells) => tidied(cells[label] ?? "")).map((cells) => ({
    path: cells[path] ?? "",
    page: cells[page] ? Number(cells[page]) : undefined,
    book: cells[book],
    label: cells[label],
    withBook: cells[decidedAs] === "book",
    checksum: cells[checksum],
  }));
  return decidedAs < 0 ? withBooksGuessed(rows) : rows;
}

/** Where a table does not say how pages were decided, a label that most of a book's rows share is the book's. */
function withBooksGuessed(rows) {
  for (const [book, members] of Map.groupBy(rows, (row) => row.book)) {
    for (const alike of Map.groupBy(members, (row) => row.label).values()) {
      for (const row of alike) row.withBook = Boolean(book) && alike.length > Math.max(1, members.length / 2);
    }
  }
  return rows;
}

function csvRows(text) {
  // A spreadsheet may have saved it again with its own separator.
  const separator = text.match(/[,;\t]/)?.[0] ?? ",";
  const cell = new RegExp(`(?:"([^"]*(?:""[^"]*)*)"|(?!")([^${separator}\r\n]*))(${separator}|\r\n?|\n|$)`, "y");
  const rows = [[]];
  while (cell.lastIndex < text.length) {
    const found = cell.exec(text);
    if (!found) throw new InputError(`It has a stray quotation mark in row ${rows.length}. Mend it.`);
    const [, inQuotes, bare, end] = found;
    rows.at(-1).push(cellText(inQuotes?.replaceAll('""', '"') ?? bare));
    if (end !== separator) rows.push([]);
  }
  return rows;
}
