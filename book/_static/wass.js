// What a style sheet cannot do.
document.addEventListener("DOMContentLoaded", () => {
  const article = document.querySelector("article.bd-article");
  if (!article) return;

  const keepWhole = (selector, pattern) => {
    for (const element of article.querySelectorAll(`:is(${selector}), :is(${selector}) *`)) {
      if (element.closest(".math")) continue; // MathJax needs its source in one piece
      for (const text of [...element.childNodes].filter((node) => node instanceof Text)) {
        for (const match of [...text.data.matchAll(pattern)].reverse()) {
          const range = new Range();
          range.setStart(text, match.index);
          range.setEnd(text, match.index + match[0].length);
          range.surroundContents(Object.assign(document.createElement("span"), { className: "wass-whole" }));
        }
      }
    }
  };
  // A browser breaks a line after any hyphen, even the first of --flag or that of P-W.
  keepWhole("code, pre, .sig", /(?<![\w-])--?[a-z][\w-]{0,24}/gi);
  keepWhole("p, th", /\b[A-Z]-[A-Z]+\b/g);
  keepWhole("p", /[+−]?[\d.]+ ± [\d.]+/g);
  // A split's class numbers, such as 65 66 67, are one name.
  keepWhole("th", /\b\d+( \d+){2}\b/g);

  // A claim's label stands above its cell's code, which on a phone may fill the screen.
  for (const claim of article.querySelectorAll(".wass-judged")) {
    document.getElementById(claim.dataset.label)?.removeAttribute("id");
    claim.id = claim.dataset.label;
    if (location.hash === `#${claim.id}`) addEventListener("load", () => claim.scrollIntoView());
  }

  const overflows = (box) => box.scrollWidth > box.clientWidth + 1;
  const hintAbove = (box, textContent) =>
    box.insertAdjacentElement(
      "beforebegin",
      Object.assign(document.createElement("p"), { className: "wass-more", hidden: true, textContent }),
    );

  // Shrunk to a phone's width, a wide figure would have labels too small to read.
  for (const image of article.querySelectorAll("figure > a > img[style*=width]")) {
    const box = image.parentElement;
    image.style.minWidth = `${0.7 * parseFloat(image.style.width)}px`;
    const hint = hintAbove(box, "Scroll sideways for the rest of the figure →");
    new ResizeObserver(() => (hint.hidden = !overflows(box))).observe(box);
  }

  // A phone shows no scroll bar, so a table that is too wide has to say so.
  for (const table of article.querySelectorAll("table")) {
    const box = table.closest(".wass-table, .pst-scrollable-table-container, .output");
    if (!box) continue;
    const hint = hintAbove(box, "Scroll sideways for more columns →");
    const observer = new ResizeObserver(() => {
      hint.hidden = !box.classList.toggle("wass-wide", overflows(box));
      box.style.scrollPaddingLeft = `${table.querySelector("tbody tr > *")?.offsetWidth ?? 0}px`;
    });
    [box, table].forEach((element) => observer.observe(element));
  }
});
