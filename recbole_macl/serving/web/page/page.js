// Titles and ids are the shop's text, so they are only ever set as textContent.

const byId = (id) => document.getElementById(id);
const session = []; // Items, oldest first.
const photos = new Map(); // Item id -> a promise of its photo's address, or of null.
let token = "";

async function ask(path, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const request = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(path, { headers, ...request });
  if (!response.ok) {
    throw Object.assign(new Error((await response.json()).detail), { status: response.status });
  }
  return response;
}

function showProblem(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}

// An <img> cannot send the token, so photos are fetched.
function photoOf(id) {
  if (!photos.has(id)) {
    const fetched = ask(`photo?${new URLSearchParams({ item: id })}`).then((response) => response.blob());
    photos.set(id, fetched.then(URL.createObjectURL, () => null));
  }
  return photos.get(id);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function card(item, onclick) {
  const lines = { title: item.title || item.id, id: item.title && item.id, reason: item.reason?.text };
  const texts = Object.entries(lines).filter(([, text]) => text);
  const spans = texts.map(([className, textContent]) => element("span", { className, textContent }));
  const button = element("button", { type: "button", className: "card", title: item.title, onclick }, ...spans);
  photoOf(item.id).then((src) => src && button.prepend(element("img", { src, alt: "" })));
  return element("li", {}, button);
}

function offer(list, items) {
  list.replaceChildren(...items.map((item) => card(item, () => changeSession(session.length, 0, item))));
}

// Gives a function that asks and then shows the answer, unless it has been called again meanwhile.
function newestOnly(question, show) {
  let calls = 0;
  return async () => {
    const call = ++calls;
    try {
      const answer = await (await question()).json();
      if (call === calls) {
        showProblem("");
        show(answer);
      }
    } catch (error) {
      if (call === calls) showProblem(error.message);
    }
  };
}

const search = newestOnly(
  () => ask(`items?${new URLSearchParams({ q: byId("search").value, k: 24 })}`),
  (items) => offer(byId("found"), items),
);

const recommend = newestOnly(
  () => ask("recommend", { session: session.map((item) => item.id), where: byId("where").value, explain: true }),
  (answer) => {
    byId("heading").textContent = answer.popular ? "Popular" : "Recommended";
    offer(byId("listed"), answer.items);
  },
);

function changeSession(start, removed, ...added) {
  session.splice(start, removed, ...added.map(({ id, title }) => ({ id, title })));
  byId("session").replaceChildren(...session.map((item, at) => card(item, () => changeSession(at, 1))));
  recommend();
}

async function start() {
  try {
    const status = await (await ask("status")).json();
    byId("status").textContent = `${status.model}, run ${status.run}, ${status.items.toLocaleString()} items`;
    byId("where").placeholder = `Filter, as in column=a,b or column<20, by ${status.columns.join(", ")}`;
    byId("where").hidden = !status.columns.length;
    byId("sign-in").hidden = true;
    document.querySelector("main").hidden = false;
    await Promise.all([search(), recommend()]);
  } catch (error) {
    byId("sign-in").hidden = false;
    showProblem(error.status !== 401 ? error.message : token && "That is not the server's token.");
  }
}

byId("search").oninput = search;
byId("where").onchange = recommend;
byId("clear").onclick = () => changeSession(0, session.length);
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  token = byId("token").value.trim();
  start();
};
start();
