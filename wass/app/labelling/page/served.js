// The page with `wass label` behind it.

const CHECK_ROUND = 50;
const token = encodeURIComponent(new URLSearchParams(location.search).get("token"));

const backend = {
  key: `wass:${token}`,
  picture: (id, size) => `pictures/${size}/${id}?token=${token}`,

  async ask(name, given) {
    const gone = () => {
      throw new Error("wass label has stopped. Run it again, and open the address that it prints. All that was saved is kept.");
    };
    const response = await fetch(`${name}?token=${token}`, {method: "POST", body: JSON.stringify(given)}).catch(gone);
    if (response.status === 403) gone();  // another run has taken the port
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  },
};

const screens = {
  name: new Naming(false, () => state.learning || state.task ? "Choosing a picture…" : "Every picture has been named or skipped."),
  check: new Naming(true, () => state.task ? "The check can start once the whole pile has been read." : "No picture is left to check."),
  review,
  counts,
};

function go(name) {
  screen = screens[name];
  history.replaceState(null, "", `#${name}`);
  for (const tab of document.querySelectorAll("nav button")) tab.ariaPressed = tab.dataset.screen === name;
  $("card").hidden = !(screen instanceof Naming);
  $("review").hidden = screen !== review;
  $("counts").hidden = screen !== counts;
  $("namer").hidden = screen === counts;
  namer.field.value = refusal = "";
  screen.open();
  drawAll();
  namer.focus();
}

function draw() {
  const {labelled, checked, classes, total, read, task} = state;
  const goal = CHECK_ROUND * Math.max(1, Math.ceil(checked / CHECK_ROUND));
  const inClasses = classes.length ? `, in ${counted(classes.length, "class", "classes")}` : "";
  const [headline, more] = screen === screens.check
    ? [`${checked} of ${goal} checked.`, checked === goal ? "See the result under Finish, or go on for narrower intervals." : ""]
    : [`${labelled.toLocaleString("en")} of ${total.toLocaleString("en")} labelled${inClasses}.`, screen === counts ? "" : advice().join(" ")];
  const progress = task ? [make("progress", {value: read / total}), `${task}${read < total ? `: ${percent(read / total)}` : ""}. `] : [];
  $("status").replaceChildren(...progress, make("strong", {}, headline), " ", make("span", {className: "more"}, more));
  show($("notices"), state.notices.join(" "));
}

async function poll() {
  try {
    await refresh();
  } catch (error) {
    show($("trouble"), refusal || error.message);
  }
  setTimeout(poll, state.learning || state.results.isRunning ? 250 : 1000);
}

for (const tab of document.querySelectorAll("nav button")) tab.onclick = () => go(tab.dataset.screen);
onunhandledrejection = event => show($("trouble"), event.reason.message);
undoList.load();
backend.ask("state", {}).then(first => {
  state = first;
  go(Object.hasOwn(screens, location.hash.slice(1)) ? location.hash.slice(1) : "name");
  poll();
});
