// Small parts of the page that several views use. Users' text only ever enters as text.

const UNUSUAL = REPORT.unusualAbove;
const MOST_CUTS = 60; // More handles than this in view would cover the signals.
const PLOT_CONFIG = { displayModeBar: false, responsive: true, showTips: false };

const byId = (id) => document.getElementById(id);
const percent = (fraction) => `${100 * fraction}%`;
const score = (demo) => demo.unusual.toFixed(1).replace("-0.0", "0.0");
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Skills that the user adds, and skills renamed alike, share the look of the first of that name.
function lookOf(skill) {
  const first = edits.names.indexOf(edits.names[skill]);
  return REPORT.looks[Math.min(first, REPORT.looks.length - 1)];
}

function paint(node, skill) {
  const { colour, ink, hatched } = lookOf(skill);
  node.style.setProperty("--colour", colour);
  node.style.setProperty("--on-colour", ink);
  node.classList.toggle("hatched", hatched);
  return node;
}

function badge(skill) {
  const properties = { className: "badge", title: edits.names[skill] };
  return paint(element("span", properties, lookOf(skill).letter), skill);
}

// One block for each segment that lies between two times, placed by its share of that span.
function segmentBlocks({ times, skills }, [from, to], make) {
  return skills.flatMap((skill, segment) => {
    const start = Math.max(times[segment], from);
    const stop = Math.min(times[segment + 1], to);
    if (stop < start) return [];
    const block = paint(make(skill, segment), skill);
    block.style.left = percent((start - from) / (to - from));
    block.style.width = percent((stop - start) / (to - from));
    return [block];
  });
}

function describe({ times, skills }, segment) {
  const [start, stop] = [times[segment], times[segment + 1]].map((time) => time.toFixed(2));
  return `${edits.names[skills[segment]]}, ${start} to ${stop} s`;
}

// Replace a node's children, and give the keyboard's focus to the successor of the one that had it.
function refill(node, children) {
  const focused = node.contains(document.activeElement) && document.activeElement.dataset.key;
  node.replaceChildren(...children);
  if (focused) node.querySelector(`[data-key="${focused}"]`)?.focus({ preventScroll: true });
}

function keyed(node, key) {
  node.dataset.key = key;
  return node;
}
