// The page as one file, with the browser's storage and a download in place of the server.
// `sheet_page`, in Python, makes the `sheet`.

const sheet = JSON.parse($("sheet").textContent);
const KEY = `wass:${sheet.identity}`;  // all local files may share one store
const fresh = () => ({name: sheet.name, header: sheet.header, rows: sheet.rows, history: [], downloads: 0, isSaved: true});
let inMemory = null;  // the work, if the browser will not store it

// Read afresh each time, so that two tabs share their labels.
function stored(key = KEY) {
  try {
    return (key === KEY && inMemory) || (JSON.parse(localStorage.getItem(key)) ?? fresh());
  } catch {
    return fresh();
  }
}

function store(work, key = KEY) {
  try {
    localStorage.setItem(key, JSON.stringify(work));
  } catch {
    if (key === KEY) inMemory = work;
  }
}

const LABEL = 1, MARK = -1;  // places in a row. A check sheet's header leaves out the mark
const cardOf = (id, {rows}) => ({...sheet.cards[id], id, label: rows[id][LABEL], mark: sheet.check ? "check" : rows[id].at(MARK)});

function stateOf(work) {
  const cards = sheet.cards.map((_, id) => cardOf(id, work));
  const labels = cards.map(({label}) => label).filter(Boolean);
  const names = [...new Set([...labels, ...sheet.classes])].sort((a, b) => a.localeCompare(b));
  const isOpen = ({label, mark}) => !label && mark !== "skip";
  const latest = new Set([...work.history.map(({id}) => id).reverse(), ...cards.keys()]);
  return {
    classes: names.map(name => ({name, labelled: labels.filter(label => label === name).length, guessed: 0})),
    [sheet.check ? "to_check" : "to_name"]: cards.filter(isOpen),
    recent: [...latest].map(id => cards[id]).filter(card => !isOpen(card)),
    trouble: inMemory ? "This browser cannot remember your labels, so download them before you leave." : "",
    work,
  };
}

function change(work, id, label, mark) {
  const {label: was, mark: wasMarked} = cardOf(id, work);
  work.rows = work.rows.with(id, work.rows[id].with(LABEL, label).with(MARK, mark));
  work.history.push({id, label, was, wasMarked});
  store(Object.assign(work, {isSaved: false}));
  return {revision: work.history.length, state: stateOf(work)};
}

const backend = {
  key: KEY,
  picture: id => sheet.pictures[id],

  async ask(name, given) {
    const work = stored();
    if (name === "state") return stateOf(work);
    if (name === "card") return cardOf(given.number, work);
    if (name === "undo") {
      const {id, label, was, wasMarked} = work.history[given.revision - 1] ?? {};
      if (id === undefined || cardOf(id, work).label !== label) throw new Error("that has been changed since, in another tab");
      return {state: change(work, id, was, wasMarked).state};
    }
    const [{id, label, mark, was}] = given.changes, now = cardOf(id, work).label;
    if (now !== was && now !== label) throw new Error(`the label was changed to “${now}” in another tab, and stays so`);
    return change(work, id, label, label === "junk" && !sheet.check ? "junk" : mark);
  },
};

// As wass.base.text.as_text: an apostrophe keeps a spreadsheet from running a cell as a formula.
function asCell(text) {
  const isRisky = /^'*[=+\-@\t\r]/.test(text) && !/^[-+]?\d+(\.\d*)?$/.test(text);
  const cell = isRisky ? `'${text}` : text;
  return /[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
}

// A browser would rename a second download without a word, so each gets a name that we can tell.
function download(key) {
  const work = stored(key);
  const sameName = [stored(), ...otherSheets().map(other => stored(other))];
  const number = Math.max(...sameName.map(({downloads}) => downloads)) + 1;
  const name = number > 1 ? work.name.replace(/\.csv$/, `-${number}.csv`) : work.name;
  const lines = [work.header, ...work.rows].map(cells => cells.slice(0, work.header.length).map(asCell).join(",") + "\r\n");
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], {type: "text/csv;charset=utf-8"}));
  make("a", {href, download: name}).click();
  store({...work, downloads: number, isSaved: true}, key);
  $("said").textContent = `${name} is among your downloads.${number > 1 ? ` Give wass that file, not ${work.name}.` : ""}`;
  refresh();
}

// Those of earlier pages that had this one's name.
function otherSheets() {
  try {
    return Object.keys(localStorage).filter(key => /^wass:\w+$/.test(key) && key !== KEY && stored(key).name === sheet.name);
  } catch {
    return [];
  }
}

function draw() {
  const left = screen.queue.length, unsaved = state.work.isSaved ? "" : " Some labels are not downloaded yet.";
  $("status").replaceChildren(make("strong", {}, `${sheet.rows.length - left} of ${sheet.rows.length} done.`), unsaved);
  const forgotten = otherSheets().filter(key => !stored(key).isSaved);
  $("notices").hidden = !forgotten.length;
  fill($("notices"), forgotten, key => make("span", {},
    "An earlier page of this name has labels that were never downloaded. ",
    make("button", {onclick: () => download(key)}, "Download those"), " "));
}

$("download").onclick = () => download(KEY);
addEventListener("keydown", event => {
  if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "s") return;
  event.preventDefault();
  download(KEY);
});
addEventListener("storage", refresh);
addEventListener("beforeunload", event => inMemory && !inMemory.isSaved && event.preventDefault());
screen = new Naming(sheet.check, () => "That was the last picture. Download the labels, with the button or Ctrl+S.");
undoList.load();
refresh().then(() => namer.focus());
