// A screenful of one class. The person picks out and names the wrong pictures, and confirms the rest.

const review = {
  name: null,
  isLabelled: false,  // whether it shows the class's labelled pictures, or its guessed ones
  start: 0,
  capacity: 0,
  columns: 1,
  tiles: [],
  passed: [],
  cursor: -1,
  loads: 0,

  get selected() {
    return this.tiles.filter(tile => tile.isSelected);
  },

  // Those that have been seen, and neither picked out nor named.
  get rest() {
    return this.tiles.filter(tile => !tile.isSelected && !tile.moved && tile.picture.naturalWidth);
  },

  open() {
    const known = state.classes.some(({name}) => name === this.name);
    return known ? this.load(this.name, this.isLabelled) : this.step(1);
  },

  // To the next class that has guesses to confirm, if any has.
  step(direction) {
    const classes = direction > 0 ? state.classes : state.classes.toReversed();
    const place = classes.findIndex(({name}) => name === this.name) + 1;
    const inTurn = [...classes.slice(place), ...classes.slice(0, place)];
    return this.load((inTurn.find(({guessed}) => guessed) ?? inTurn[0])?.name ?? null, false);
  },

  // As many as fit, so that nothing is confirmed unseen.
  async load(name, isLabelled, start = 0) {
    Object.assign(this, {name, isLabelled, start, tiles: [], passed: [], cursor: -1, total: 0});
    $("tiles").replaceChildren();
    this.select();
    const {width, height} = $("tiles").getBoundingClientRect(), side = width < 600 ? 110 : 140;
    const [columns, rows] = [width, height].map(length => Math.max(1, Math.round(length / side)));
    Object.assign(this, {columns, capacity: columns * rows});
    $("tiles").style.gridTemplate = `repeat(${rows}, 1fr) / repeat(${columns}, 1fr)`;
    const load = ++this.loads;
    const {cards, passed, total} = await backend.ask("screen", {name, count: this.capacity, start, labelled: isLabelled});
    if (load !== this.loads || screen !== this) return;
    Object.assign(this, {passed, total, tiles: cards.map((card, place) => this.tile(card, place))});
    const none = name === null ? "Name a few pictures first." : "There are no pictures here.";
    $("tiles").replaceChildren(...cards.length ? this.tiles.map(({button}) => button) : [make("p", {}, none)]);
    this.select();
  },

  tile(card, place) {
    const picture = image(card.id, "small", card.name);
    picture.onload = picture.onerror = () => screen === this && this.draw();
    const button = make("button", {tabIndex: -1, ariaLabel: card.name}, picture);
    button.onmousedown = event => event.preventDefault();
    button.onclick = event => this.toggle(place, event.shiftKey);
    return {card, picture, button, isSelected: false, moved: null};
  },

  toggle(place, isRange) {
    if (!this.tiles[place]) return;
    const isSelected = !this.tiles[place].isSelected, from = isRange && this.cursor >= 0 ? this.cursor : place;
    for (const tile of this.tiles.slice(Math.min(from, place), Math.max(from, place) + 1)) tile.isSelected = isSelected;
    this.cursor = place;
    this.select();
    namer.focus();
  },

  select() {
    const {selected} = this, guesses = (selected[0]?.card.guesses ?? []).filter(({name}) => name !== this.name);
    const prompt = selected.length ? `Name the ${selected.length > 1 ? `${selected.length} pictures` : "picture"} that you picked`
      : this.isLabelled ? "Pick pictures to move to another class" : "Pick out the wrong pictures";
    namer.offer(prompt, guesses, ["Skip"], selected.length > 0 && !this.isLabelled);
    $("keys").textContent = "Click to pick, or use the arrows and Space. Shift picks a run. PageDown goes to the next class.";
    this.draw();
  },

  draw() {
    const {labelled = 0, guessed = 0, example} = state.classes.find(({name}) => name === this.name) ?? {};
    fill($("example"), example === undefined ? [] : [example], id => image(id, "small", "The class's first picture"));
    const lines = state.classes.map(({name}) => [name, name === this.name]);
    const option = ([name, selected]) => make("option", {value: name, selected}, name);
    fill($("class"), lines, option);
    Object.assign($("guessed"), {textContent: `Guessed ${guessed}`, ariaPressed: !this.isLabelled});
    Object.assign($("labelled"), {textContent: `Labelled ${labelled}`, ariaPressed: this.isLabelled});
    $("rename").disabled = this.name === null;
    this.tiles.forEach(({button, isSelected}, place) => {
      button.ariaPressed = isSelected;
      button.classList.toggle("cursor", place === this.cursor);
    });
    const count = this.rest.length, text = count < this.tiles.length ? `the other ${count}` : `these ${count}`;
    const className = make("span", {className: "wide"}, `as “${this.name}” `);
    fill($("confirm"), [[text, this.name]], () => make("span", {}, `Confirm ${text} `, className, make("kbd", {}, "Ctrl+Enter")));
    $("confirm").disabled = !this.canConfirm();
    $("confirm").hidden = this.isLabelled || this.name === null;
    $("range").textContent = this.tiles.length ? `${this.start + 1}–${this.start + this.tiles.length} of ${this.total}` : "";
    $("earlier").disabled = this.start === 0;
    $("later").disabled = this.start + this.tiles.length >= this.total;
  },

  isReady() {
    return this.selected.length > 0;
  },

  canConfirm() {
    const isShown = this.tiles.length > 0 && this.tiles.every(({picture}) => picture.complete);
    return isShown && !this.isLabelled && !this.selected.length;
  },

  async give(label, mark) {
    const {selected} = this, what = counted(selected.length, "picture");
    const changes = selected.map(({card}) => ({id: card.id, label, mark, was: card.label}));
    if (!await save("label", {changes}, label ? `Saved “${label}” for ${what}.` : `Skipped ${what}.`)) return false;
    for (const tile of selected) {
      Object.assign(tile, {isSelected: false, moved: true}).card.label = label;
      tile.button.classList.add("moved");
      tile.button.replaceChildren(tile.picture, make("span", {}, label || "skipped"));
    }
    this.select();
    return true;
  },

  skip() {
    namer.give("", "skip");
  },

  async confirm() {
    if (!this.canConfirm()) return;
    const {name, rest, passed} = this;
    const changes = rest.map(({card}) => ({id: card.id, label: name, mark: "confirmed", was: ""}));
    const said = `Confirmed ${counted(rest.length, "picture")} as “${name}”.`;
    if (!await save("label", {changes, passed}, said)) return;
    const reloading = this.load(name, false), {loads} = this;
    await reloading;
    if (!this.tiles.length && this.loads === loads) await this.step(1);  // unless the person has moved on
  },

  turn(direction) {
    const stayed = this.tiles.filter(({moved}) => !moved).length;
    this.load(this.name, this.isLabelled, Math.max(0, this.start + (direction > 0 ? stayed : -this.capacity)));
  },

  action(event, isInField) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) return () => event.repeat || this.confirm();
    if (event.key === "PageDown") return () => this.step(1);
    if (event.key === "PageUp") return () => this.step(-1);
    if (!isInField) return;
    if (event.key === " ") return () => this.toggle(Math.max(this.cursor, 0));
    const move = {ArrowLeft: -1, ArrowRight: 1, ArrowUp: -this.columns, ArrowDown: this.columns}[event.key];
    if (move) return () => {
      const place = this.cursor < 0 ? 0 : this.cursor + move;
      if (!this.tiles[place]) return;
      if (event.shiftKey) this.tiles[place].isSelected = this.tiles[Math.max(this.cursor, 0)].isSelected = true;
      this.cursor = place;
      this.select();
    };
  },

  undone() {
    return this.open();
  },
};

onPress($("confirm"), () => review.confirm());
onPress($("guessed"), () => review.load(review.name, false));
onPress($("labelled"), () => review.load(review.name, true));
$("earlier").onclick = () => review.turn(-1);
$("later").onclick = () => review.turn(1);
$("class").onchange = () => review.load($("class").value, review.isLabelled);

// Renaming, and merging

const dialog = document.querySelector("dialog");
const newName = () => $("new-name").value.trim().normalize();
const isMerge = () => newName() !== review.name && state.classes.some(({name}) => name === newName());

$("new-name").oninput = () => $("do-rename").textContent = isMerge() ? "Merge" : "Rename";
$("rename").onclick = () => {
  $("renaming").textContent = `A new name for “${review.name}”`;
  $("names").replaceChildren(...state.classes.map(({name}) => make("option", {value: name})));
  $("new-name").value = dialog.returnValue = "";
  $("new-name").oninput();
  dialog.showModal();
};
dialog.onclose = async () => {
  namer.focus();
  if (dialog.returnValue !== "rename") return;
  const [old, name] = [review.name, newName()];
  const said = isMerge() ? `Merged “${old}” into “${name}”.` : `Renamed “${old}” to “${name}”.`;
  if (await save("rename", {old, new: name}, said)) review.load(name, review.isLabelled);
};
