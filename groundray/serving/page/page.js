// Text from a user, a passage or the model only ever enters the page through textContent.
const $ = (id) => document.getElementById(id);
let messages = [];
let answering = null;

function add(parent, tag, className = "", text = "") {
  const element = Object.assign(document.createElement(tag), { className, textContent: text });
  if (text || className === "text") element.dir = "auto";
  return parent.appendChild(element);
}

function complain(message) {
  $("error").textContent = message;
  $("error").hidden = !message;
}

async function call(path, options = {}) {
  const key = $("key").value.trim();
  const headers = { "Content-Type": "application/json" };
  if (key) headers.Authorization = `Bearer ${key}`;
  const response = await fetch(path, { ...options, headers });
  if (response.ok) return response;
  if (response.status === 401) {
    $("key-field").hidden = false;
    throw new Error(key ? "That API key is wrong." : "This server needs its API key.");
  }
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error?.message ?? `The server answered ${response.status}.`);
}

async function* choices(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let read; !(read = await reader.read()).done; ) {
    const events = (unfinished + read.value).split("\n\n");
    unfinished = events.pop();
    for (const data of events.map((event) => event.slice("data: ".length))) {
      if (data === "[DONE]") return;
      const chunk = JSON.parse(data);
      if (chunk.error) throw new Error(chunk.error.message);
      yield* chunk.choices;
    }
  }
  throw new Error("The connection was lost.");
}

const split = (text, separator) => text.split(separator).map((part) => part.trim()).filter(Boolean);

function passages() {
  const text = $("use-index").checked ? "" : $("passages").value.trim();
  return split(text, /\n\s*\n/.test(text) ? /\n\s*\n/ : "\n");
}

function table(parent, rows) {
  const list = add(parent, "dl");
  for (const [name, text] of rows) {
    add(list, "dt", "", name);
    add(list, "dd", "", text);
  }
}

function explain(bubble, { grounding, finish_reason }) {
  const scored = (name, items) =>
    items.map((item) => [`${name} ${item.score.toFixed(2)}`, item.excerpt ?? item.text]);
  const notes = [grounding.status];
  if (grounding.truncated) notes.push("some of the input was cut");
  if (finish_reason === "length") notes.push("the reply reached its greatest length");
  table(bubble, [
    ["Status", notes.join("; ")],
    ...scored("Passage", grounding.knowledge),
    ...scored("Persona", grounding.persona),
    ...grounding.sources.map((source) => ["Source", source]),
  ]);
  const unused = [
    ...scored("Passage", grounding.runners_up),
    ...scored("Persona", grounding.persona_below_threshold),
  ];
  if (!unused.length) return;
  const details = add(bubble, "details");
  add(details, "summary", "", "Not used");
  table(details, unused);
}

async function ask(question) {
  const asked = [...messages, { role: "user", content: question }];
  const [mine, bubble] = [add($("log"), "div", "user"), add($("log"), "div", "bot")];
  add(mine, "p", "text", question);
  const reply = add(bubble, "p", "text");
  const persona = split($("persona").value, "\n");
  const body = JSON.stringify({ messages: asked, persona, knowledge: passages(), stream: true });
  const { signal } = (answering = new AbortController());
  bubble.ariaBusy = $("send").disabled = true;
  bubble.scrollIntoView({ block: "nearest" });
  try {
    const response = await call("v1/chat/completions", { method: "POST", body, signal });
    for await (const choice of choices(response)) {
      reply.textContent += choice.delta.content ?? "";
      if (choice.grounding) explain(bubble, choice);
      bubble.scrollIntoView({ block: "nearest" });
    }
    messages = [...asked, { role: "assistant", content: reply.textContent }];
  } catch (error) {
    mine.remove();
    bubble.remove();
    if (signal.aborted) return;
    $("question").value ||= question;
    complain(error.message);
  } finally {
    bubble.ariaBusy = $("send").disabled = false;
  }
}

async function describeServer() {
  try {
    const [model] = (await (await call("v1/models")).json()).data;
    $("model").textContent = model.id;
    $("index-field").hidden = !model.has_index;
    $("passages").disabled = $("use-index").checked = model.has_index && !$("passages").value;
    complain("");
  } catch (error) {
    complain(error.message);
  }
}

$("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  const question = $("question").value.trim();
  $("question").value = "";
  complain("");
  if (question) ask(question);
});
$("reset").addEventListener("click", () => {
  answering?.abort();
  messages = [];
  $("log").replaceChildren();
  complain("");
});
$("use-index").addEventListener("change", () => ($("passages").disabled = $("use-index").checked));
$("key").addEventListener("change", describeServer);
describeServer();
