// Finding the page that a stored decision or a table's row is about, after files have moved or changed.

const pathParts = (path) => path.normalize().split(/[\\/]+/).filter((part) => part && part !== ".");
const placeOf = (page) => `${page.page} ${page.path}`;

/** How many names two paths have in common, counted from their ends. */
function sharedEnding(one, other) {
  const [ours, theirs] = [one, other].map((path) => pathParts(path).reverse());
  const first = ours.findIndex((part, place) => folded(part) !== folded(theirs[place] ?? ""));
  return first < 0 ? ours.length : first;
}

/** The one item that scores highest; undefined if there is none, or a tie. */
function soleBest(items, score) {
  const scores = items.map(score);
  const best = scores.reduce((most, each) => Math.max(most, each), -Infinity);
  return scores.indexOf(best) === scores.lastIndexOf(best) ? items[scores.indexOf(best)] : undefined;
}

/** The readable pages of a report, by id, path, content and file name. */
class PageIndex {
  #byId;
  #byPath;
  #byChecksum;
  #byFileName;
  #unreadable;

  constructor(pages) {
    const readable = pages.filter((page) => page.status !== "unreadable");
    this.#unreadable = new Set(pages.filter((page) => page.status === "unreadable").map(placeOf));
    this.#byId = new Map(readable.map((page) => [page.id, page]));
    this.#byPath = Map.groupBy(readable, (page) => page.path);
    this.#byChecksum = Map.groupBy(readable, (page) => page.checksum);
    this.#byFileName = Map.groupBy(readable, (page) => folded(pathParts(page.path).at(-1)));
  }

  withId(id) {
    return this.#byId.get(id);
  }

  isUnreadable(row) {
    return this.#unreadable.has(placeOf(row));
  }

  /** Each of the following returns a list, as a row with no page number is about a whole file. */
  atPath(row) {
    return this.#numbered(this.#byPath.get(row.path), row);
  }

  /** The same scan under another path. Among copies, the one whose path ends most like the row's. */
  withContent(row, isFree = () => true) {
    const copies = row.checksum ? this.#numbered(this.#byChecksum.get(row.checksum), row) : [];
    return this.#closest(copies.filter(isFree), row);
  }

  /** Most books have an 001.jpg, so a file's name is enough only where either path says no more. */
  withEnding(row) {
    const parts = pathParts(row.path);
    const named = this.#numbered(this.#byFileName.get(folded(parts.at(-1) ?? "")), row);
    const enough = (page) => Math.min(2, parts.length, pathParts(page.name).length);
    const exact = named.filter((page) => page.name.normalize() === parts.join("/"));
    return exact.length ? exact : this.#closest(named, row).filter((page) => sharedEnding(page.path, row.path) >= enough(page));
  }

  #numbered(pages = [], row) {
    return pages.filter((page) => page.pages === 1 || !row.page || page.page === row.page);
  }

  #closest(pages, row) {
    const files = [...Map.groupBy(pages, (page) => page.path).values()];
    return soleBest(files, ([page]) => sharedEnding(page.path, row.path)) ?? [];
  }
}

/** Maps each page to the row that is surest to be about it, and lists the rows that are left over. */
function matchRows(rows, index) {
  const matched = new Map();
  let left = rows;
  const unchanged = (row) => index.atPath(row).filter((page) => !row.checksum || page.checksum === row.checksum);
  const isFree = (page) => !matched.has(page);
  // A copy of a scan that already has its row is no reason to guess at another page.
  const unknown = (find) => (row) => (index.withContent(row).length ? [] : find(row));
  const ways = [unchanged, (row) => index.withContent(row, isFree), (row) => index.atPath(row), unknown((row) => index.withEnding(row))];
  for (const find of ways) {
    const claims = left.flatMap((row) => find(row).filter(isFree).map((page) => ({ page, row })));
    for (const [page, rivals] of Map.groupBy(claims, (claim) => claim.page)) {
      // Of rows that name one file the last counts, as when two tables were joined.
      const distinct = [...new Map(rivals.map(({ row }) => [row.path, row])).values()];
      const row = soleBest(distinct, ({ path }) => sharedEnding(path, page.path));
      if (row) matched.set(page, row);
    }
    const used = new Set([...matched.values()].map(placeOf));
    left = left.filter((row) => !used.has(placeOf(row)));
  }
  return { matched, left };
}
