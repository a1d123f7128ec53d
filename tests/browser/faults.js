// What a reader could not read on the page as it is laid out now: a list of sentences.
(phone) => {
  const root = document.querySelector("article.bd-article") ?? document.body;
  const faults = new Set();
  const report = (fault, element) =>
    faults.add(`${fault}: ${(element.textContent || element.src).replace(/\s+/g, " ").slice(0, 50)}`);
  const shown = (element) =>
    element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) &&
    !element.closest("mjx-assistive-mml, .headerlink, .visually-hidden, button");
  const all = (selector) => [...root.querySelectorAll(selector)].filter(shown);
  const lineage = (element) => (element ? [element, ...lineage(element.parentElement)] : []);
  const scrolls = (element) =>
    /auto|scroll/.test(getComputedStyle(element).overflowX) &&
    element.scrollWidth > element.clientWidth + 1;

  // Contrast, as WCAG 2 defines it. A canvas does the blending, in any notation for colours.
  const pixel = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const paint = (colour, opacity = 1) => {
    Object.assign(pixel, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
  };
  const luminance = () => {
    const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data]
      .map((value) => value / 255)
      .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const hasText = (element) =>
    [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
  const texts = all("*").filter((element) => hasText(element) || element.matches("mjx-math"));
  for (const element of texts) {
    const styles = lineage(element).map((e) => getComputedStyle(e)).reverse();
    paint("white");
    styles.forEach((style) => paint(style.backgroundColor));
    const behind = luminance();
    paint(styles.at(-1).color, styles.reduce((product, style) => product * style.opacity, 1));
    const [dark, light] = [behind, luminance()].sort((a, b) => a - b);
    const ratio = (light + 0.05) / (dark + 0.05);
    if (ratio < 4.5) report(`contrast ${ratio.toFixed(1)}`, element);
    if (styles.at(-1).fontWeight < 400) report("faint type", element);
  }

  // Whatever sticks out of a box must be reachable by scrolling that box.
  const width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width + 1) report("the page scrolls sideways", root);
  for (const element of [...texts, ...all("img")]) {
    const maths = element.matches("mjx-math");
    let { left, right } = element.getBoundingClientRect();
    for (const parent of lineage(element.parentElement)) {
      const box = parent.getBoundingClientRect(), style = getComputedStyle(parent);
      const outermost = parent === document.documentElement;
      if (!outermost && (style.overflowX === "visible" || style.display === "inline")) continue;
      if (left < box.left - 2 || (right > box.right + 2 && !scrolls(parent))) {
        report(maths ? "clipped maths" : "clipped", maths ? element.parentElement : element);
        break;
      }
      if (maths && !phone && right > box.right + 2) report("wide maths", element.parentElement);
      [left, right] = [Math.max(left, box.left), Math.min(right, box.right)];
    }
  }

  for (const table of all("table")) {
    const scroller = lineage(table).find(scrolls), label = table.querySelector("tbody tr > *");
    if (!scroller || !label) continue;
    scroller.scrollLeft = scroller.scrollWidth;
    const [box, cell] = [scroller, label].map((element) => element.getBoundingClientRect());
    if (cell.left < box.left - 2) report("row labels scroll away", table);
    if (cell.width > 0.65 * box.width) report("row labels cover the table", table);
    if (!parseFloat(getComputedStyle(label).borderRightWidth)) report("row labels have no edge", table);
    scroller.scrollLeft = 0;
    if (root === document.body) continue;
    const hint = scroller.previousElementSibling;
    if (!hint?.matches(".wass-more") || !shown(hint)) report("nothing shows more columns", table);
    if (!phone || !table.tHead) continue;
    scroller.scrollTop = scroller.scrollHeight;
    const { top, height } = scroller.getBoundingClientRect();
    if (height > innerHeight || table.tHead.getBoundingClientRect().top < top - 2) {
      report("the header scrolls away", table);
    }
    scroller.scrollTop = 0;
  }

  // Only a formula that is too wide for its column may have a scroll bar.
  for (const box of all("mjx-container")) {
    const formula = box.querySelector("mjx-math").getBoundingClientRect();
    const column = box.closest("p, li, td, th, div").getBoundingClientRect();
    const hasBar = box.clientHeight && box.offsetHeight > box.clientHeight + 2;
    if (hasBar && formula.width < column.width - 24) report("maths on a scroll bar", box);
  }

  for (const code of all("code, pre")) {
    const walker = document.createTreeWalker(code, NodeFilter.SHOW_TEXT);
    for (let text; (text = walker.nextNode()); ) {
      for (const flag of text.data.matchAll(/(?<![\w-])--[a-z][a-z-]{0,20}/g)) {
        const range = new Range();
        range.setStart(text, flag.index);
        range.setEnd(text, flag.index + flag[0].length);
        const lines = new Set([...range.getClientRects()].map((part) => Math.round(part.top)));
        if (lines.size > 1) report(`${flag[0]} is broken`, code);
      }
    }
  }

  all("mjx-merror").forEach((element) => report("broken maths", element));
  for (const image of root.matches("article") ? all("img") : []) {
    if (!image.alt || image.alt.endsWith(".png")) report("no description", image);
    if (!image.closest("a")) report("no larger copy", image);
  }
  return [...faults];
}
