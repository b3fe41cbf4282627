// Command browser opens an HTML file in headless Chromium, as a phone and a desktop in light and
// dark show it. It saves a screenshot of each view, and prints what it saw as JSON.
//
//	browser [-height=PIXELS] PAGE DIR
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// A visit is what the browser saw of a page.
type visit struct {
	// Console has all messages, and Requests the URLs other than the page's own.
	Console, Requests []string
	Views             []view

	lock sync.Mutex
}

// A view is the page at one width, in one colour scheme.
type view struct {
	Name string
	// Overflow is by how many pixels the page is wider than the window.
	Overflow int
	// Text is all that is shown, and Figures has the value of each data element by its key.
	Text    string
	Figures map[string]string
	Scripts int
}

const inspect = `({
	Overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
	Text: document.body.innerText,
	Figures: Object.fromEntries([...document.querySelectorAll("data")].map(e => [e.dataset.key, e.value])),
	Scripts: document.scripts.length,
})`

func main() {
	height := flag.Int64("height", 0, "cut the screenshots at this height, instead of showing the whole page")
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal("usage: browser [-height=PIXELS] PAGE DIR")
	}
	var v visit
	if err := v.open(flag.Arg(0), flag.Arg(1), *height); err != nil {
		log.Fatal(err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(&v); err != nil {
		log.Fatal(err)
	}
}

func (v *visit) open(page, dir string, height int64) error {
	const patience = 10 * time.Minute // a test starts it beside virtual machines
	path, err := filepath.Abs(page)
	if err != nil {
		return err
	}
	url := "file://" + path

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // Chromium refuses to run as root otherwise
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	defer stopBrowser()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()

	if err := chromedp.Listen(ctx, func(event any) { v.note(event, url) }); err != nil {
		return err
	}
	if err := chromedp.Do(ctx, chromedp.Navigate(url)); err != nil {
		return err
	}
	for _, width := range []int64{390, 1280} {
		for _, scheme := range []string{"light", "dark"} {
			name := fmt.Sprintf("%s-%d-%s", strings.TrimSuffix(filepath.Base(page), ".html"), width, scheme)
			if err := v.look(ctx, filepath.Join(dir, name+".png"), width, height, scheme); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

func (v *visit) note(event any, pageURL string) {
	v.lock.Lock()
	defer v.lock.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if e.Request.URL != pageURL {
			v.Requests = append(v.Requests, e.Request.URL)
		}
	case *cdplog.EventEntryAdded:
		v.Console = append(v.Console, e.Entry.Text)
	case *runtime.EventConsoleAPICalled:
		v.Console = append(v.Console, "a call of console."+string(e.Type))
	case *runtime.EventExceptionThrown:
		v.Console = append(v.Console, e.ExceptionDetails.Text)
	}
}

func (v *visit) look(ctx context.Context, picture string, width, height int64, scheme string) error {
	screenshot := chromedp.CaptureScreenshot()
	if height == 0 {
		const asPNG = 100
		height = 800
		screenshot = chromedp.FullScreenshot(asPNG)
	}
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, media); err != nil {
		return err
	}
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(width, height)); err != nil {
		return err
	}

	seen, err := chromedp.Run(ctx, chromedp.Evaluate[view](inspect))
	if err != nil {
		return err
	}
	seen.Name = filepath.Base(picture)
	v.Views = append(v.Views, seen)
	image, err := chromedp.Run(ctx, screenshot)
	if err != nil {
		return err
	}
	return os.WriteFile(picture, image, 0o644)
}
