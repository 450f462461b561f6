// Keeps the page current, without closing what the reader has opened.
let version = "";

async function refresh() {
  const response = await fetch(location.href, { headers: { "x-foliot-version": version } });
  if (response.status === 204 || !getSelection().isCollapsed) return;
  if (![200, 404].includes(response.status)) throw new Error(response.statusText);
  version = response.headers.get("x-foliot-version") ?? "";
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const old of document.querySelectorAll("details[id]")) {
    page.getElementById(old.id)?.toggleAttribute("open", old.open);
  }
  const [shown, fresh] = [document, page].map((each) => each.querySelector("main"));
  if (!shown.isEqualNode(fresh)) shown.replaceWith(fresh);
  document.title = page.title;
}

async function follow() {
  const state = await refresh().then(() => "live", () => "not connected");
  document.getElementById("link").textContent = state;
  setTimeout(follow, 1000);
}

follow();
