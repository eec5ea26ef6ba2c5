// Wire the views to the edits, and draw the page.

const edits = new Edits({ ...REPORT, names: JSON.parse(byId("names").text) }, draw);
const editor = new Editor();
const timelines = new Timelines(REPORT.demos, editor);
const skillRows = [...document.querySelectorAll("#skill-table tbody tr")];

function draw() {
  drawNames();
  drawStatus();
  editor.draw();
  timelines.draw();
}

function drawNames() {
  const each = (key, action) => document.querySelectorAll(`[data-${key}]`)
    .forEach((node) => action(node, Number(node.dataset[key])));
  each("name", (node, skill) => { node.textContent = edits.names[skill]; });
  each("badge", (node, skill) => node.replaceChildren(badge(skill)));
  each("rename", (input, skill) => {
    input.value = edits.names[skill];
    input.size = clamp(input.value.length, 4, 30);
    input.onchange = () => input.value.trim() ? edits.rename(skill, input.value.trim()) : drawNames();
  });
}

function drawStatus() {
  const changes = [
    edits.pinnedCount && `${count(edits.pinnedCount, "demonstration")} pinned`,
    edits.renamedCount && `${count(edits.renamedCount, "skill")} renamed`,
  ].filter(Boolean);
  byId("status").textContent = changes.join(", ");
  byId("undo").disabled = !edits.canUndo;
  byId("next-step").hidden = true;
}

// One skill is drawn at a time, because a browser allows a page only a few 3-D views.
function showSkill(skill) {
  skillRows.forEach((row, k) => { row.querySelector("button").ariaPressed = k === skill; });
  const { channels, path } = REPORT.figures[skill];
  Plotly.react("skill-channels", channels.data, channels.layout, PLOT_CONFIG);
  Plotly.react("skill-path", path.data, path.layout, { ...PLOT_CONFIG, scrollZoom: false });
  byId("skill-badge").dataset.badge = byId("skill-name").dataset.name = skill;
  drawNames();
}

function download() {
  const href = URL.createObjectURL(new Blob([edits.csv()], { type: "text/csv" }));
  element("a", { href, download: "labels.csv" }).click();
  edits.markSaved();
  byId("next-step").hidden = false;
}

skillRows.forEach((row, skill) => { row.onclick = () => showSkill(skill); });
byId("undo").onclick = () => edits.undo();
byId("download").onclick = download;
addEventListener("beforeunload", (event) => edits.unsaved && event.preventDefault());

timelines.arrange();
editor.open(timelines.found.find((demo) => demo.signals) ?? timelines.found[0]);
draw();

// Starting WebGL is slow, so the first skill waits until it is scrolled into view.
new IntersectionObserver((entries, observer) => {
  if (!entries.some((entry) => entry.isIntersecting)) return;
  observer.disconnect();
  if (!byId("skill-path").data) showSkill(0);
}).observe(byId("skill-view"));
