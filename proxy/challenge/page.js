// Earns a pass and reloads. If that does not get the visitor in, says why and tries again later.

const main = document.querySelector("main"), settings = main.dataset;
// A tab reloads without a pause only so often in a row: for a pass that another tab earned, for its
// own, and once more in case the server's settings changed meanwhile.
const QUICK_RELOADS = 3, STORAGE_KEY = "sluice_reloads";
const reloads = countReloads();

// countReloads returns how often in a row this tab has reloaded and got the challenge again. It
// compares the visitor's clock only with itself, so a wrong one does no harm.
function countReloads() {
  try {
    const last = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
    const count = last && Date.now() - last.time < 60000 ? last.count : 0;
    // Storage that can be read but not written would never count.
    storeReloads(count);
    return count;
  } catch (noStorage) {
    const navigation = performance.getEntriesByType("navigation")[0];
    return navigation && navigation.type === "navigate" ? QUICK_RELOADS - 1 : QUICK_RELOADS;
  }
}

function storeReloads(count) {
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify({count, time: Date.now()}));
}

function reload() {
  try {
    storeReloads(reloads + 1);
  } catch (noStorage) {
    // countReloads manages without.
  }
  location.reload();
}

function show(state, text) {
  main.className = state;
  document.getElementById("status").textContent = "This site is very busy. " + text;
}

// wait tries again later, and doubles the pause with each failure up to five minutes.
function wait(reason) {
  show("", reason + " This page will try again by itself.");
  const pause = Math.min(settings.retry * Math.pow(2, Math.max(reloads - QUICK_RELOADS, 0)), 300);
  setTimeout(reload, pause * 1000);
}

function proceed() {
  if (reloads < QUICK_RELOADS) reload();
  else wait("Your browser did its part, but the site could not let you in yet.");
}

// storedPasses returns the passes that the browser holds. In a sandboxed frame, asking throws.
function storedPasses() {
  try {
    return String(document.cookie.match(/(^| )sluice_pass=[^;]*/g) || "");
  } catch (noCookies) {
    return "";
  }
}

// storePass uses Max-Age, which holds on a wrong clock, and not Secure, so that one pass serves a
// site on both HTTP and HTTPS.
function storePass(pass) {
  try {
    document.cookie = `sluice_pass=${pass}; Path=/; Max-Age=${settings.lifetime}; SameSite=Lax`;
  } catch (noCookies) {
    // The caller finds that nothing was stored.
  }
}

// earnPass searches in short turns, so that the tab stays responsive, and stops as soon as any tab
// has stored a new pass. Messages start the turns, because a background tab's timers are slowed down.
function earnPass() {
  const before = storedPasses(), search = newSolver(settings.puzzle), turns = new MessageChannel();
  turns.port1.onmessage = () => {
    const pass = search();
    if (pass && storedPasses() === before) storePass(pass);
    if (storedPasses() !== before) proceed();
    else if (pass) wait("Your browser could take you past the line, but that needs cookies, which are turned off.");
    else turns.port2.postMessage(0);
  };
  turns.port2.postMessage(0);
}

// The link alone would drop the address's fragment.
document.querySelector("a").onclick = event => {
  event.preventDefault();
  reload();
};
show("working", "Your browser is making a quick check so that real visitors get in first. There is nothing you need to do.");
// Another tab may have earned a pass since this one asked for its page.
if (reloads === 0 && storedPasses()) reload();
else earnPass();
