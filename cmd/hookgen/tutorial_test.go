package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v3"
)

// installSource follows .goreleaser.yaml, so that a file which the archive lacks fails the tutorial.
func installSource(ts *testscript.TestScript, _ bool, args []string) {
	checkout := ts.Getenv("CHECKOUT")
	var config struct {
		Archives []struct{ Files []struct{ Src, Dst string } }
	}
	ts.Check(yaml.Unmarshal([]byte(ts.ReadFile(filepath.Join(checkout, ".goreleaser.yaml"))), &config))
	for _, f := range config.Archives[0].Files {
		to, isSource := strings.CutPrefix(f.Dst, "source")
		names, err := filepath.Glob(filepath.Join(checkout, f.Src))
		ts.Check(err)
		for _, name := range names {
			switch info, err := os.Stat(name); {
			case err != nil || !isSource:
				ts.Check(err)
			case info.IsDir():
				ts.Check(os.CopyFS(ts.MkAbs(args[0]+to), os.DirFS(name)))
			default:
				writeFile(ts, filepath.Join(args[0]+to, filepath.Base(name)), ts.ReadFile(name))
			}
		}
	}
}

// tutorial runs each "$ " line of the page's console blocks in a shell. The lines under it are its standard output, in which
// "…" stands for any text. A Go block that begins with a comment naming a file is saved as that file.
func tutorial(ts *testscript.TestScript, _ bool, _ []string) {
	page := ts.ReadFile(filepath.Join(ts.Getenv("CHECKOUT"), "docs", "tutorial.md"))
	for _, block := range regexp.MustCompile("(?ms)^```(?:console|go\n// (\\S+\\.go))(\n.*?)^```$").FindAllStringSubmatch(page, -1) {
		if block[1] != "" {
			writeFile(ts, block[1], block[2][1:])
			continue
		}
		for _, step := range strings.Split(strings.TrimSuffix(block[2], "\n"), "\n$ ")[1:] {
			command, want, _ := strings.Cut(step, "\n")
			ts.Logf("$ %s", command)
			ts.Check(ts.Exec("sh", "-c", command))
			pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$"
			if got := strings.TrimSpace(ts.ReadFile("stdout")); !regexp.MustCompile(pattern).MatchString(got) {
				ts.Fatalf("%s printed\n%s\nand the page has\n%s", command, got, want)
			}
		}
	}
}
