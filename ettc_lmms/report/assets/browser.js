// The tabs and the question browser. Text from a run only ever enters the page as text nodes.

const PAGE = 100; // rows added to the list at a time
const CONTEXT = 200; // characters of a long response shown around its answer
const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function button(className, onclick, ...children) {
  return Object.assign(make("button", className, ...children), { type: "button", onclick });
}

function press(chosen) {
  for (const each of chosen.parentNode.children) each.ariaPressed = String(each === chosen);
}

function addTabs(box) {
  const panes = [...box.children];
  if (panes.length < 2) return;
  const show = (pane) => (event) => {
    press(event.currentTarget);
    for (const each of panes) each.hidden = each !== pane;
  };
  const buttons = panes.map((pane) => button("", show(pane), pane.dataset.tab));
  box.prepend(make("div", "tab-bar", ...buttons));
  (buttons.find((each) => each.textContent.startsWith("Average")) ?? buttons[0]).click();
}

async function unpack(id) {
  const text = atob(byId(`data-${id}`).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

document.querySelectorAll(".tabs").forEach(addTabs);

const { titles, tasks } = await unpack("listing");
const questions = tasks.flatMap((task, t) =>
  task.questions.map((question, q) => {
    const key = `${t}-${q}`;
    return Object.assign(question, { task, key, inFull: byId(`data-${key}`) !== null });
  }),
);

// Filters

const accepted = (q, code) => q.right.includes(code);
const right = (q, rule) => accepted(q, q.answers[rule]);
const bestRight = (q) => accepted(q, q.own[q.task.best]);
const someRight = (q) => q.own.some((code) => accepted(q, code));
const abstained = (q, m) => q.drawn[m] - q.counts[m].reduce((sum, count) => sum + count, 0);
const FILTERS = {
  "All questions": () => true,
  "ETTC right, voting wrong": (q) => right(q, "ettc") && !right(q, "voting"),
  "Voting right, ETTC wrong": (q) => right(q, "voting") && !right(q, "ettc"),
  "Both right": (q) => right(q, "ettc") && right(q, "voting"),
  "Both wrong": (q) => !right(q, "ettc") && !right(q, "voting"),
  "ETTC right, best member wrong": (q) => right(q, "ettc") && !bestRight(q),
  "Best member right, ETTC wrong": (q) => bestRight(q) && !right(q, "ettc"),
  "ETTC wrong, some member right": (q) => !right(q, "ettc") && someRight(q),
  "ETTC unanimous and wrong": (q) => !right(q, "ettc") && q.selected.some((m) => !q.entropy[m]),
  "No member right": (q) => !someRight(q),
  "Some sample gave no vote": (q) => q.drawn.some((_, m) => abstained(q, m)),
};

function searchable(q) {
  const words = [q.id, q.text, ...q.options.map(([, text]) => text), ...Object.values(q.categories)];
  return (q.searchable ??= words.join("\n").toLowerCase());
}

function refresh() {
  const task = tasks[byId("task").selectedIndex - 1];
  const needle = byId("search").value.trim().toLowerCase();
  const onlyInFull = byId("in-full").checked;
  const pool = (task?.questions ?? questions).filter(
    (q) => (q.inFull || !onlyInFull) && (!needle || searchable(q).includes(needle)),
  );
  for (const option of byId("filter").options) {
    option.textContent = `${option.value} (${number(pool.filter(FILTERS[option.value]).length)})`;
  }
  const found = pool.filter(FILTERS[byId("filter").value]);
  found.sort((a, b) => (b.id.toLowerCase() === needle) - (a.id.toLowerCase() === needle));
  byId("count").textContent = `${number(found.length)} of ${number(questions.length)} questions`;
  byId("list").replaceChildren();
  byId("list").scrollTop = 0;
  list(found, 0);
  if (found.length) byId("list").firstChild.click();
  else present(null, make("p", "note", "No question matches."));
}

// The list

const mark = (isRight) => (isRight ? "✓" : "✗");
const outcome = (isRight) => (isRight ? "right" : "wrong");
const place = (q) => (tasks.length > 1 ? `${q.task.label} · ${q.id}` : q.id);

function list(found, start) {
  const rows = found.slice(start, start + PAGE).map((q) => {
    const tags = ["ettc", "voting"].map((rule) =>
      make("span", `tag ${outcome(right(q, rule))}`, `${titles[rule]} ${mark(right(q, rule))}`),
    );
    const onclick = (event) => {
      press(event.currentTarget);
      openQuestion(q);
    };
    const head = make("span", "head", make("span", "id", place(q)), ...tags);
    return button("row", onclick, head, make("span", "text", q.text.slice(0, 200)));
  });
  const left = found.length - start - PAGE;
  const more = (event) => {
    event.currentTarget.remove();
    list(found, start + PAGE);
  };
  if (left > 0) rows.push(button("more", more, `Show more (${number(left)} left)`));
  byId("list").append(...rows);
}

// One question

function answer(q, code, prefix = "") {
  if (code === null || code < 0) return make("span", "tag", `${prefix}no vote`);
  const [letter, text] = q.options[code];
  const isRight = accepted(q, code);
  return make("span", `tag ${outcome(isRight)}`, `${prefix}${letter || text} ${mark(isRight)}`);
}

function optionList(q) {
  const items = q.options.map(([letter, text], code) => {
    const gold = code === q.gold;
    if (!letter && !gold) return null; // an open question lists its gold answer alone
    const words = make("span", "", text === letter ? "" : text);
    return make("li", gold && "gold", make("b", "", letter), words, gold && make("i", "", "gold"));
  });
  return make("ul", "options", ...items);
}

function voteBar(q, m) {
  const parts = q.counts[m].map((count, code) => ({ count, code })).filter(({ count }) => count);
  parts.sort((a, b) => b.count - a.count);
  if (abstained(q, m)) parts.push({ count: abstained(q, m), code: -1 });
  const segments = parts.map(({ count, code }) => {
    const name = code < 0 ? "none" : q.options[code][0] || q.options[code][1];
    const segment = make("span", code < 0 ? "" : outcome(accepted(q, code)), `${name} ×${count}`);
    segment.style.flexGrow = count;
    segment.title = segment.textContent;
    return segment;
  });
  return make("div", "bar", ...segments);
}

// Show only the end of a long passage (or only its start), with a button for the rest.
function folded(passage, keepEnd) {
  const characters = [...passage];
  if (characters.length < 2 * CONTEXT) return [passage];
  const cut = keepEnd ? -CONTEXT : CONTEXT;
  const [start, end] = [characters.slice(0, cut).join(""), characters.slice(cut).join("")];
  const unfold = (event) => event.currentTarget.replaceWith(keepEnd ? start : end);
  const rest = button("unfold", unfold, `… ${number(characters.length - CONTEXT)} more characters`);
  return keepEnd ? [rest, end] : [start, rest];
}

function replyItem(q, { parts: [before, marked, after], vote, tokens, cut }) {
  const facts = [tokens !== null && `${number(tokens)} tokens`, cut && "cut off"].filter(Boolean);
  const parts = [...folded(before, true), marked && make("mark", "", marked), ...folded(after)];
  const text = make("div", "reply-text", ...parts);
  if (!text.textContent) text.append(make("i", "", "empty"));
  return make("li", "", make("div", "head", answer(q, vote), facts.join(" · ")), text);
}

function memberBox(q, m, replies) {
  const selected = q.selected.includes(m);
  const head = make(
    "div",
    "head",
    make("b", "", q.task.members[m]),
    selected && make("span", "tag chosen", "selected by ETTC"),
    make("span", "entropy", q.drawn[m] ? `entropy ${q.entropy[m].toFixed(3)}` : "no samples"),
    answer(q, q.own[m]),
  );
  const box = make("div", selected ? "member selected" : "member", head, voteBar(q, m));
  if (replies?.length) {
    const summary = make("summary", "", `Responses (${number(replies.length)})`);
    const items = make("ol", "", ...replies.map((reply) => replyItem(q, reply)));
    box.append(make("details", "", summary, items));
  }
  return box;
}

function picture({ src, missing }) {
  if (!src) return make("p", "note", `A picture cannot be shown: ${missing}.`);
  const onclick = (event) => event.currentTarget.closest(".asked").classList.toggle("zoomed");
  return Object.assign(make("img"), { src, onclick, alt: "The question's picture" });
}

let current = null;

function present(q, ...children) {
  current = q;
  byId("question").replaceChildren(...children.filter(Boolean));
  byId("question").dataset.id = q?.id ?? "";
}

async function openQuestion(q) {
  current = q;
  const details = q.inFull ? await unpack(q.key) : null;
  if (current !== q) return; // another was opened meanwhile
  const categories = Object.entries(q.categories).map(([key, value]) => `${key}: ${value}`);
  const rules = Object.entries(q.answers).map(([rule, code]) =>
    answer(q, code, `${titles[rule] ?? rule}: `),
  );
  const asked = make("div", "", q.text && make("p", "wording", q.text), optionList(q));
  const pictures = details?.pictures.length && make("div", "", ...details.pictures.map(picture));
  const leftOut = "Its responses and pictures are left out; add its id to --questions to have them.";
  present(
    q,
    make("p", "eyebrow", [place(q), ...categories].join(" · ")),
    make("div", "asked", asked, pictures),
    make("p", "rules", ...rules),
    ...q.task.members.map((_, m) => memberBox(q, m, details?.replies[m])),
    details?.prompt &&
      make("details", "", make("summary", "", "Prompt"), make("div", "reply-text", details.prompt)),
    !details && q.task.responses && make("p", "note", leftOut),
  );
}

const taskNames = ["All", ...tasks.map((task) => task.label)];
byId("filter").append(...Object.keys(FILTERS).map((name) => new Option(name, name)));
byId("task").append(...taskNames.map((name) => new Option(name)));
byId("task").parentNode.hidden = tasks.length < 2;
byId("in-full").parentNode.hidden = new Set(questions.map((q) => q.inFull)).size < 2;
for (const id of ["filter", "task", "search", "in-full"]) byId(id).oninput = refresh;
refresh();
