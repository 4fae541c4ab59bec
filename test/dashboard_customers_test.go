//go:build unix

package test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"

	"sluice/test/browser"
	"sluice/test/harness"
)

func TestDashboardManagesCustomers(t *testing.T) {
	t.Parallel()
	keys := "keys:\n"
	for i := range 20 {
		keys += fmt.Sprintf("  - {id: customer-%02d, plan: free, key: the-secret-key-of-number-%d}\n", i, i)
	}
	s := paidSite{harness.Start(t, paidConfig(""), harness.File("keys.yaml", keys)), t}
	const markup = "<i>a/b</i>"
	s.api("PUT", "customers/"+url.PathEscape(markup), `{"plan": "free"}`, 201)

	tab := openDashboardTab(t, browser.Start(t), s.AdminURL)
	tab.sees("#sign-in", "Enter the admin token")
	tab.enter("token", "s3cret")
	tab.click(`#views [href="#customers"]`)
	tab.sees("#customer-total", "21 in all")
	tab.click(`[data-action="next-page"]`)
	tab.sees("#customer-list", "customer-19")
	tab.enter("search", "A/B")
	tab.sees("#customer-total", "1 found")
	tab.click(`[data-action="open-customer"]`)
	tab.sees("#customer h2", markup)

	tab.click(`[data-action="add-key"]`)
	tab.sees("#customer", "Copy this key now.")
	key, err := chromedp.Run(tab.ctx, chromedp.Evaluate[string](`"X-API-Key: " + document.getElementById("new-key").innerText`))
	if err != nil {
		t.Fatal(err)
	}
	adminSend(t, s.Sluice, "/", key, 200, 200)

	tab.enter("grant-units", "50")
	tab.sees("#message", "Granted "+markup+" 50 more of monthly.")
	tab.sees("#customer .quota", "2 of 150 used")
	tab.await(`document.querySelector(".periods .used").getBBox().height > 0`, "true")
	tab.await(`(URL.createObjectURL = file => (file.text().then(text => window.saved = text), ""), HTMLAnchorElement.prototype.click = () => {}, true)`, "true")
	tab.click(`#customer [data-action="download"]`)
	tab.await("window.saved", markup+",monthly,")

	tab.enter("reason", "unpaid")
	tab.sees("#customer", "Its requests get 403: unpaid")
	adminSend(t, s.Sluice, "/", key, 403)
	tab.click(`[data-action="resume"]`)
	tab.sees("#message", "Resumed "+markup)
	tab.answers(true)
	tab.click(`[data-action="revoke"]`)
	tab.sees("#customer", "No keys.")
	adminSend(t, s.Sluice, "/", key, 401)
	tab.await(`document.querySelector("i")`, "null")
}
