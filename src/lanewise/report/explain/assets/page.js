// Ties the panels together. What links them is a "place": one line of one source file.

const data = JSON.parse(select("#data").textContent);
const state = { hovered: NOWHERE, pinned: NOWHERE, query: "", file: -1, step: 0 };
const KEYS = "Hover to link, click to pin, and click again for the next match. Esc lets go. / finds.";
const PASS_KEYS = " ← → step through the passes, Home and End jump, and n goes to the next change.";

const lineOf = (place) => data.places[place]?.[1] ?? 0;
const rowFrom = ([kind, text, place, opcode]) => ({ kind, text, place, opcode, line: lineOf(place) });
const isFound = (row) => state.query !== "" && row.text.toLowerCase().includes(state.query);

function marksOf(row) {
  const link = row.place === state.pinned ? "pinned" : row.place === state.hovered ? "linked" : "";
  return `${row.place === NOWHERE ? "" : link} ${isFound(row) ? "found" : ""}`;
}

const source = new Listing(select("#source .lines"), marksOf);
const code = new Listing(select("#code .lines"), marksOf);
const pass = data.steps.length ? new Listing(select("#pass .lines"), marksOf) : null;
const passes = new PassHistory(data.steps, (number) => rowFrom(data.rows[number]));
const graph = new Graph(select("#graph .canvas"), say, (listing, index) => listing.reveal(index));

code.show(
  data.code.rows.map((fields) => {
    const [live = "", sgprs, facts] = fields.slice(4);
    return { ...rowFrom(fields), live, sgprs: data.packets ? 0 : sgprs, channels: sgprs, facts };
  }),
);
const packets = data.packets && new PacketChart(select("#packets .lines"), marksOf, data.packets, code.rows);
const listings = [source, pass, code, packets].filter(Boolean);
const plot = new PressurePlot(select("#pressure .canvas"), code.rows, data.occupancy, hover, (index) => {
  pin(code.rows[index].place, code);
  code.reveal(index);
});

// Linking

function say(subject = "", text = KEYS + (pass ? PASS_KEYS : "")) {
  select("#help").replaceChildren(subject ? element("strong", "", subject) : "", text);
}

function explainRow(row) {
  if (row.opcode) {
    const counts = () =>
      packets ? [counted(row.live, "GPR"), counted(row.channels, "channel")] : [counted(row.live, "VGPR"), counted(row.sgprs, "SGPR")];
    const live = row.facts ? `Live: ${counts().join(", ")}` : "";
    const spelling = packets ? row.opcode : row.text.replace(/.* = /, "").trim().split(" ")[0];
    say(spelling, [data.help[row.opcode], row.facts, live].filter(Boolean).join("  ·  "));
  } else if (row.tokens && row.place !== NOWHERE) {
    const count = code.rows.filter((other) => other.place === row.place).length;
    say(`line ${row.line}`, `${counted(count, "instruction")} in the final code.`);
  } else if (row.varies) {
    say("divergent", "The lanes of a wave may differ here, so this is vector work.");
  } else {
    say();
  }
}

function markAll(row = null) {
  for (const listing of listings) listing.mark();
  graph.mark(state.hovered, state.pinned);
  plot.mark(state.hovered === NOWHERE ? state.pinned : state.hovered, row);
}

function hover(row) {
  state.hovered = row?.place ?? NOWHERE;
  if (row) explainRow(row);
  else say();
  markAll(row);
}

/** Scrolls every listing but `origin` to the place, or on to its next match if it is pinned. */
function pin(place, origin = null) {
  const isNew = place !== state.pinned;
  state.pinned = place;
  if (place !== NOWHERE) {
    showFile(data.places[place][0]);
    for (const listing of listings) {
      if (listing !== origin) listing.revealNext((row) => row.place === place, isNew);
    }
    graph.reveal(place);
  }
  markAll();
}

function outlineValue(listing, token) {
  const name = token.matches(".t-value") ? token.textContent : null;
  for (const other of listing.window.querySelectorAll(".t-value")) {
    other.classList.toggle("same", other.textContent === name);
  }
}

function showFile(number) {
  if (number === state.file) return;
  const places = new Map();
  select("#file").title = data.files[number].name;
  data.places.forEach(([file, line], place) => file === number && places.set(line, place));
  state.file = select("#file").selectedIndex = number;
  source.show(
    data.files[number].lines.map((tokens, index) => ({
      tokens,
      text: tokens.map(([, piece]) => piece).join(""),
      line: index + 1,
      place: places.get(index + 1) ?? NOWHERE,
    })),
  );
}

// Stepping

function showGraph() {
  if (pass && select("#graph-of").value === "pass") graph.show(data.steps[state.step].nodes, pass);
  else graph.show(data.code.nodes, code);
  markAll();
}

function showStep(wanted) {
  const index = (state.step = Math.min(Math.max(wanted, 0), data.steps.length - 1));
  const step = data.steps[index];
  const facts = [`${index + 1} of ${data.steps.length}`, counted(step.instructions, "instruction")];
  if (index) facts.push(`${step.ms} ms`);
  select("#pass-name").textContent = step.name;
  select("#pass-summary").textContent = step.summary;
  select("#pass-facts").textContent = facts.join(" · ");
  select("#pass-idle").textContent = step.idle.length ? `· ${step.idle.length} idle before it` : "";
  select("#pass-idle").title = `These ran and changed nothing: ${step.idle.join(", ")}`;
  select("#pass-form").textContent = step.form;
  select("#previous").disabled = index === 0;
  select("#next").disabled = index === data.steps.length - 1;
  [...select("#timeline").children].forEach((bar, at) => (bar.ariaCurrent = at === index ? "step" : null));

  pass.show(passes.rows(index, select("#show-changes").checked));
  for (const [change, sign] of [["added", "+"], ["removed", "−"], ["moved", "↕"]]) {
    const count = pass.rows.filter((row) => row.change === change).length;
    select(`.tally .${change}`).textContent = count ? sign + count : "";
  }
  if (state.pinned === NOWHERE) showNextChange();
  else pass.revealNext((row) => row.place === state.pinned);
  showGraph();
}

function showNextChange() {
  pass.revealNext((row) => row.change);
}

function setUpPasses() {
  const largest = Math.max(...data.steps.map((step) => step.instructions));
  data.steps.forEach((step, index) => {
    const bar = select("#timeline").appendChild(element("button"));
    bar.title = `${step.name}: ${counted(step.instructions, "instruction")} of ${step.form}`;
    bar.tabIndex = -1;
    bar.dataset.form = step.form;
    bar.style.setProperty("--height", `${10 + (90 * step.instructions) / largest}%`);
    bar.addEventListener("click", () => showStep(index));
  });
  select("#previous").addEventListener("click", () => showStep(state.step - 1));
  select("#next").addEventListener("click", () => showStep(state.step + 1));
  select("#next-change").addEventListener("click", showNextChange);
  select("#show-changes").addEventListener("change", () => showStep(state.step));
  select("#graph-of").addEventListener("change", showGraph);
  showStep(data.steps.findLastIndex((step) => step.form === "IR"));
}

// Input

const COMMANDS = {
  Escape: () => pin(NOWHERE),
  "/": () => select("#find").focus(),
  ...(pass && {
    ArrowLeft: () => showStep(state.step - 1),
    ArrowRight: () => showStep(state.step + 1),
    Home: () => showStep(0),
    End: () => showStep(Infinity),
    n: showNextChange,
  }),
};

function find(fromTop) {
  state.query = select("#find").value.toLowerCase();
  for (const listing of listings) listing.revealNext(isFound, fromTop);
  markAll();
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const current = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  dataset.theme = current === "dark" ? "light" : "dark";
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("#find");
  if (isTyping && event.key === "Enter") find(false);
  if (isTyping && event.key === "Escape") event.target.blur();
  if (isTyping || event.altKey || event.ctrlKey || event.metaKey || !COMMANDS[event.key]) return;
  event.preventDefault();
  COMMANDS[event.key]();
});
for (const listing of listings) {
  listing.on("mouseover", (row, _, event) => {
    hover(row);
    outlineValue(listing, event.target);
  });
  listing.on("click", (row, index) => {
    listing.cursor = index;
    pin(row.place, listing);
  });
}
for (const panel of document.querySelectorAll("section")) {
  const enlarge = panel.querySelector("h2").appendChild(element("button", "enlarge", "⤢"));
  enlarge.title = enlarge.ariaLabel = "Enlarge or restore";
  enlarge.addEventListener("click", () => panel.classList.toggle("large"));
  panel.addEventListener("mouseleave", () => hover(null));
}
for (const finding of document.querySelectorAll("#findings li button")) {
  const place = Number(finding.dataset.place);
  finding.addEventListener("mouseenter", () => hover({ place }));
  finding.addEventListener("click", () => pin(place));
}
select("#find").addEventListener("input", () => find(true));
select("#theme").addEventListener("click", toggleTheme);
select("#file").append(...data.files.map((file) => element("option", "", file.name.split(/[/\\]/).at(-1))));
select("#file").addEventListener("change", (event) => showFile(event.target.selectedIndex));
select("#file").hidden = !data.files.length;

if (data.files.length) {
  showFile(0);
  const start = code.rows.find(({ place }) => data.places[place]?.[0] === 0);
  source.box.scrollTop = ((start?.line ?? 0) - 8) * ROW_HEIGHT;
}
if (pass) setUpPasses();
else showGraph();
say();
