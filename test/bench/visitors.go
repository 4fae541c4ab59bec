//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"sluice/proxy/challenge"
	"sluice/test/browser"
)

const (
	regulars        = 3
	newcomers       = 5
	readingTime     = 500 * time.Millisecond
	visitorPatience = 4 * time.Second
)

// A visitor is a Chromium tab with cookies and a /16 of its own.
type visitor struct {
	tab   context.Context
	site  string
	pages int
}

// visitors are the regulars, who have been on the site before the siege, and newcomers, who have not.
type visitors struct{ regulars, newcomers []*visitor }

func (s *stage) startVisitors(ctx context.Context, site string) (crowd visitors, err error) {
	chromium, stop, err := browser.Launch(ctx)
	if err != nil {
		return crowd, err
	}
	s.onClose(stop)
	for i := range regulars + newcomers {
		tab, closeTab := chromedp.NewContext(chromium, chromedp.WithNewBrowserContext())
		s.onClose(closeTab)
		address := network.Headers{"X-Forwarded-For": fmt.Sprintf("172.%d.0.1", 16+i)}
		if _, err := chromedp.Call(tab, network.SetExtraHTTPHeaders, network.SetExtraHTTPHeadersParams{Headers: address}); err != nil {
			return crowd, err
		}
		v := &visitor{tab: tab, site: site}
		if i >= regulars {
			crowd.newcomers = append(crowd.newcomers, v)
			continue
		}
		if min(v.open(), v.open()) >= visitorPatience { // a cold browser may be slow over its first page
			return crowd, errors.New("a visitor gets no page from the calm site")
		}
		crowd.regulars = append(crowd.regulars, v)
	}
	return crowd, nil
}

// open goes to a new page, and returns how long it took to show, or visitorPatience.
func (v *visitor) open() time.Duration {
	v.pages++
	path, start := fmt.Sprint("/wiki/Page_", v.pages), time.Now()
	ctx, cancel := context.WithTimeout(v.tab, visitorPatience)
	defer cancel()
	_, _ = chromedp.Call(ctx, page.Navigate, page.NavigateParams{URL: v.site + path}) // a failure shows in the title
	for ; ctx.Err() == nil; pause(ctx, 20*time.Millisecond) {
		if title, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.title")); title == path {
			return time.Since(start)
		}
	}
	return visitorPatience
}

func (v *visitor) hasPass() bool {
	has, _ := chromedp.Run(v.tab, chromedp.Evaluate[bool](fmt.Sprintf("document.cookie.includes(%q)", challenge.CookieName)))
	return has
}

// visits are the microseconds that pages took to show.
type visits struct {
	pages, newcomers []float64
	challenged       int // visitors
}

func (v *visits) shareWithin(limit time.Duration) float64 {
	within := 0
	for _, took := range v.pages {
		if took <= float64(limit.Microseconds()) {
			within++
		}
	}
	return float64(within) / float64(len(v.pages))
}

// browse has the regulars read page after page until ctx ends, and counts those that they ask
// for after from. The newcomers arrive evenly spread over that time, and ask for one page.
func (crowd visitors) browse(ctx context.Context, from time.Time) (got visits) {
	var mu sync.Mutex
	var all sync.WaitGroup
	record := func(list *[]float64, took time.Duration) {
		mu.Lock()
		defer mu.Unlock()
		*list = append(*list, float64(took.Microseconds()))
	}
	for _, v := range crowd.regulars {
		all.Go(func() {
			for ; ctx.Err() == nil; pause(ctx, readingTime) {
				if counts, took := time.Now().After(from), v.open(); counts && ctx.Err() == nil {
					record(&got.pages, took)
				}
			}
		})
	}
	end, _ := ctx.Deadline()
	for i, v := range crowd.newcomers {
		all.Go(func() {
			pause(ctx, time.Until(from)+end.Sub(from)*time.Duration(i)/newcomers)
			record(&got.newcomers, v.open())
		})
	}
	all.Wait()
	for _, v := range append(crowd.regulars, crowd.newcomers...) {
		if v.hasPass() {
			got.challenged++
		}
	}
	return got
}
