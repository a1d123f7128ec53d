// Where the work stands, and the button that writes the results.

const WORTHWHILE = 0.005;  // of the pile, put right by twenty labels

// Sentences on the classes not yet seen, and on whether to go on.
function advice() {
  if (state.classes.length < 2 || !state.to_name?.length) return [];
  const worth = state.gain >= WORTHWHILE ? "More labels still pay" : "More labels now pay little";
  const unseen = `Classes not yet seen may hold ${percent(state.unseen)} of the pile.`;
  // A sample is sorted sooner than the pile, so it would say to stop too early.
  return state.task ? [unseen] : [unseen, `${worth}: 20 should put ${percent(state.gain)} right.`];
}

const counts = {
  drawnFor: null,

  open() {
    this.drawnFor = null;
    this.draw();
  },

  draw() {
    const {isRunning, folder, error} = state.results;
    $("advice").textContent = advice().join(" ");
    $("finish").disabled = isRunning || Boolean(state.task);
    $("results").className = error ? "alert" : "";
    $("results").textContent = isRunning ? "Writing…"
      : error ? `Nothing was written: ${error}`
      : folder ? `Written to ${folder}: model.npz, counts.csv and sorted. You can close this page, or label more and finish again.`
      : state.task ? "You can finish once the whole pile has been read. Until then, the counts are of the part that has."
      : "The folders hold copies or links. Your own files stay as they are.";
    const now = JSON.stringify([state.classes, state.checked, state.task]);
    if (now !== this.drawnFor) this.load(this.drawnFor = now);
  },

  async load(drawnFor) {
    const {classes, checked, agreed, right} = await backend.ask("counts", {});
    if (drawnFor !== this.drawnFor) return;
    $("accuracy").textContent = checked
      ? `The guess was right for ${agreed} of the ${counted(checked, "checked picture")}. With your labels, `
        + `about ${percent(right[0])} of the pile is right (90% interval: ${percent(right[1])} to ${percent(right[2])}).`
      : "These counts are the model's guesses. For its accuracy, and for intervals, name 50 random pictures under Check.";
    $("interval").hidden = !checked;
    classes.sort((a, b) => b.count - a.count);
    document.querySelector("tbody").replaceChildren(...classes.map(({name, count, interval}) => {
      const link = make("button", {onclick: () => { review.name = name; go("review"); }}, name);
      const labelled = state.classes.find(other => other.name === name)?.labelled ?? 0;
      const cells = [link, labelled, count, ...interval ? [interval.join(" to ")] : []];
      const row = make("tr", {}, ...cells.map(cell => make("td", {}, cell)));
      row.style.setProperty("--share", `${100 * count / classes[0].count}%`);
      return row;
    }));
  },

  undone() {},
};

$("finish").onclick = () => save("finish", {}, "");
