// The naming screen: a picture, and a field with names to choose from.
// The script that follows this one supplies `backend`, with `ask(name, arguments)`,
// `picture(id, size)` and a `key` to keep the undo list under; and `draw()`, for a new `state`.
"use strict";

const $ = id => document.getElementById(id);
const percent = share => share > 0 && share < 0.001 ? "under 0.1%" : `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

// Children that are strings become text, so no label or file name can become markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// The field keeps the focus, and the second half of a double click does not act on the next picture.
function onPress(button, action) {
  button.onmousedown = event => event.preventDefault();
  button.onclick = event => event.detail > 1 || action();
  return button;
}

const image = (id, size, name = "") =>
  make("img", {src: backend.picture(id, size), alt: name && `${name} cannot be shown`, title: name});

function show(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

// Rebuilding a list that has not changed would swallow a click that is half made.
function fill(element, data, build) {
  const text = JSON.stringify(data);
  if (element.filledWith !== text) element.replaceChildren(...data.map(build));
  element.filledWith = text;
}

// Saving

let state = null;  // the backend's latest
let screen = null;  // the one that is shown
let saving = false;
let saves = 0;
let refusal = "";  // why the last change was not saved

const undoList = {
  entries: [],
  load() {
    try {
      this.entries = JSON.parse(sessionStorage.getItem(backend.key)) ?? [];
    } catch {}  // without storage, a reload forgets the list
  },
  keep(entries) {
    this.entries = entries.slice(-200);
    try {
      sessionStorage.setItem(backend.key, JSON.stringify(this.entries));
    } catch {}
  },
};

// Nothing is called saved, and no picture moves on, until the backend has answered.
async function save(name, given, said, id = null) {
  if (saving) return false;
  saving = true;
  document.body.ariaBusy = true;
  try {
    const answer = await backend.ask(name, given);
    if (answer.revision) undoList.keep([...undoList.entries, {revision: answer.revision, said, id}]);
    [state, refusal] = [answer.state, ""];
    $("said").textContent = said;
    return true;
  } catch (error) {
    refusal = `Not saved: ${error.message}`;
    $("said").textContent = "";
    return false;
  } finally {
    saving = false;
    document.body.ariaBusy = false;
    saves++;
    drawAll();
  }
}

async function undo() {
  const last = undoList.entries.at(-1);
  if (!last || saving) return;
  const isUndone = await save("undo", {revision: last.revision}, `Undone. ${last.said}`);
  if (isUndone || /changed since|nothing to undo/.test(refusal)) undoList.keep(undoList.entries.slice(0, -1));
  if (isUndone) await screen.undone(last.id);
  drawAll();
}

async function refresh() {
  const savesBefore = saves, fresh = await backend.ask("state", {});
  if (saving || saves !== savesBefore) return;  // it may be older than the save's answer
  state = fresh;
  drawAll();
}

function drawAll() {
  $("undo").disabled = !undoList.entries.length;
  show($("trouble"), refusal || state.trouble);
  draw();
  screen.draw();
  fill($("classes"), state.classes, ({name, labelled, guessed}) =>
    onPress(make("button", {tabIndex: -1}, name, make("span", {}, labelled + guessed || "")), () => namer.give(name)));
  const recent = state.recent.filter(tile => screen.revisits?.(tile));
  fill($("recent"), recent, tile => {
    const title = `${tile.label || "Skipped"}: ${tile.name}`;
    const button = make("button", {title, ariaLabel: `Go back to ${title}`}, image(tile.id, "small"));
    return onPress(button, () => screen.revisit(tile.id));
  });
}

// The field. Enter takes the marked line, and that is what was typed until another is asked for.

const namer = {
  field: $("field"),
  guesses: [],
  options: [],
  marked: 0,

  offer(prompt, guesses, skipText, canSkip = true) {
    const known = new Set(state.classes.map(({name}) => name));
    this.guesses = guesses.filter(({name}) => known.has(name));
    $("prompt").textContent = prompt;
    $("skip").replaceChildren(...skipText);
    $("skip").disabled = !canSkip;
    this.list();
  },

  list() {
    const typed = this.field.value.trim().normalize(), lower = typed.toLowerCase();
    const names = state.classes.map(({name}) => name);
    const place = name => name.toLowerCase().indexOf(lower);
    const completions = names.filter(name => name !== typed && place(name) >= 0)
      .sort((a, b) => (place(a) > 0) - (place(b) > 0)).slice(0, 6);
    this.options = typed
      ? [{name: typed, note: names.includes(typed) ? "" : "new class"}, ...completions.map(name => ({name}))]
      : this.guesses.map(({name, chance}, n) => ({name, note: percent(chance), key: `Alt+${n + 1}`, mark: "confirmed"}));
    this.mark(0);
  },

  mark(marked) {
    this.marked = marked = Math.max(0, Math.min(marked, this.options.length - 1));
    $("options").replaceChildren(...this.options.map(({name, note = "", key = "", mark}, n) => {
      const hint = n === marked ? "Enter" : key || (n === marked + 1 ? "Tab" : "");
      const parts = [make("span", {}, name), make("span", {className: "quiet"}, note), make("kbd", {}, hint)];
      const line = make("button", {id: `option-${n}`, role: "option", tabIndex: -1, ariaSelected: n === marked}, ...parts);
      return onPress(line, () => this.give(name, mark));
    }));
    this.field.setAttribute("aria-activedescendant", `option-${marked}`);
  },

  async give(label, mark = "") {
    if (saving || !screen.isReady()) return;
    const typed = this.field.value;
    this.field.value = "";  // at once, as the next name may be on its way
    if (!await screen.give(label, mark)) this.field.value = typed;
    this.list();
  },

  take(n) {
    if (this.options[n]) this.give(this.options[n].name, this.options[n].mark);
  },

  focus() {
    // Not where it would raise a keyboard over the picture, or take the keys from a page around us.
    const isWelcome = !matchMedia("(pointer: coarse)").matches && (window === top || document.hasFocus());
    if (isWelcome) this.field.focus({preventScroll: true});
  },

  // What a key does in the field, or nothing if it is text. Digits are text: classes may be numbers.
  action(event) {
    const isEmpty = !this.field.value, digit = /^Digit([1-9])$/.exec(event.code);
    const once = action => event.repeat ? () => {} : action;
    if (event.key === "Enter") return once(() => event.ctrlKey || event.metaKey || this.take(this.marked));
    if (event.key === "ArrowDown") return () => this.mark(this.marked + 1);
    if (event.key === "ArrowUp") return () => this.mark(this.marked - 1);
    if (event.key === "Tab" && !event.shiftKey && !isEmpty && this.marked + 1 < this.options.length) {
      return () => this.mark(this.marked + 1);
    }
    if (event.key === "Escape") return () => { this.field.value = ""; this.list(); };
    if (!isEmpty) return;
    if (event.altKey && digit) return once(() => this.take(digit[1] - 1));
    if (event.key === "Delete") return once(() => this.give("junk"));
  },
};

namer.field.oninput = () => namer.list();
onPress($("junk"), () => namer.give("junk"));
onPress($("skip"), () => screen.skip());
onPress($("undo"), undo);
onPress($("fresh"), () => {
  let number = 1;
  while (state.classes.some(({name}) => name === `class ${number}`)) number++;
  namer.give(`class ${number}`);
});

document.onkeydown = event => {
  // Safari ends an input method's composition before it sends that Enter, which has the code 229.
  if (!state || event.isComposing || event.keyCode === 229 || event.target.closest("dialog")) return;
  const isInField = event.target === namer.field, isCommand = event.ctrlKey || event.metaKey;
  const isTyping = isInField && namer.field.value, isForList = event.target.closest("select") && !isCommand;
  let action = isTyping || isForList ? null : screen.action?.(event, isInField);
  if (isInField) action ??= namer.action(event);
  if (isCommand && event.key.toLowerCase() === "z" && !event.shiftKey && !isTyping) action = () => event.repeat || undo();
  if (action) {
    event.preventDefault();
    action();
  } else if (/^\S$/u.test(event.key) && !isCommand && !isForList) {
    namer.field.focus();
  }
};

// One picture at a time. It and its guesses stay as they are until it is answered.

class Naming {
  constructor(isCheck, emptyText) {
    Object.assign(this, {isCheck, emptyText, card: null});
  }

  get queue() {
    return (this.isCheck ? state.to_check : state.to_name) ?? [];
  }

  open() {
    this.show(this.queue[0]);
  }

  draw() {
    if (!this.card) this.open();
    this.ahead = this.queue.map(({id}) => image(id, "large"));  // the browser now has them ready
  }

  show(card) {
    if (screen !== this) return;
    this.card = card;
    this.picture = card ? image(card.id, "large", card.name) : make("p", {}, this.emptyText());
    $("picture").replaceChildren(this.picture);
    $("others").replaceChildren(...(card?.others ?? []).map(id => image(id, "small")));
    const standsFor = card?.others.length ? ` stands for ${percent(card.share)} of the pile, such as:` : "";
    $("caption").textContent = card ? card.name + standsFor : "";
    $("keys").textContent = this.isCheck
      ? "These are drawn at random, and the guess is hidden. Name each: to pass over hard ones would bias the counts."
      : "";
    const prompt = card?.label ? `Labelled “${card.label}”. Change it to` : "What is this?";
    const skipText = card?.label ? "Keep" : this.isCheck ? "Can't tell" : "Skip";
    namer.offer(prompt, card?.guesses ?? [], [`${skipText} `, make("kbd", {}, "→")], Boolean(card));
  }

  isReady() {
    return Boolean(this.card) && this.picture.complete;
  }

  async give(label, mark) {
    const {id, name, label: was} = this.card;
    const changes = [{id, label, was, mark: this.isCheck ? "check" : mark}];
    if (await save("label", {changes}, label ? `Saved “${label}” for ${name}.` : `Skipped ${name}.`, id)) {
      this.open();
      return true;
    }
    // Not awaited, so that what was typed is back in the field as soon as the refusal shows.
    const showIfChanged = now => now.label !== was && this.card?.id === id && this.show(now);
    backend.ask("card", {number: id}).then(showIfChanged, () => {});
    return false;
  }

  skip() {
    if (!this.card?.label) return this.isCheck ? namer.give("unsure") : namer.give("", "skip");
    refusal = "";
    refresh().then(() => this.open());
  }

  action(event, isInField) {
    if (isInField && event.key === "ArrowRight") return () => event.repeat || this.skip();
  }

  revisits(tile) {
    return this.isCheck === (tile.mark === "check");
  }

  async revisit(id) {
    const card = await backend.ask("card", {number: id});
    this.show(this.isCheck ? {...card, guesses: []} : card);
    namer.focus();
  }

  // A check takes only the picture whose turn it is.
  undone(id) {
    return id === null || this.isCheck ? this.open() : this.revisit(id);
  }
}
