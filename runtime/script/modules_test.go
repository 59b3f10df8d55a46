package script_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

func utf16File(text string) string {
	out := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

// Each of these is a way in which hooks are written, and must reply "ok".
func TestWaysToWriteAHandler(t *testing.T) {
	const (
		esm       = `export default (e) => { e.messages.push("ok") }`
		cjs       = `module.exports = (e) => { e.messages.push("ok") }`
		sayImport = `; export default (e) => { e.messages.push(word) }`
	)
	named := manifest(onNew, "export: onNew")
	for name, f := range map[string]files{
		"ESM in a CommonJS package":  {"handler.js": esm, "package.json": `{"type": "commonjs"}`},
		"CommonJS in an ESM package": {"handler.js": cjs, "package.json": `{"type": "module"}`},
		"CommonJS in TypeScript":     {"handler.ts": `import path from "path"; module.exports = (e: any) => { e.messages.push(path.basename("/ok")) }`},
		"export equals":              {"handler.ts": `export = (e: any) => { e.messages.push("ok") }`},
		"tsc's output": {"handler.js": `"use strict"; Object.defineProperty(exports, "__esModule", {value: true});
			exports.default = (e) => { e.messages.push("ok") }`},
		"sloppy mode":    {"handler.js": `word = "ok"; with (Math) { module.exports = (e) => { e.messages.push(word) } }`},
		"named ESM":      {"HOOK.md": named, "handler.ts": `export const onNew = () => ({success: true, message: "ok"}); export default () => { throw 1 }`},
		"named CommonJS": {"HOOK.md": named, "handler.js": `module.exports = {onNew: () => ({message: "ok"})}`},
		"re-export":      {"HOOK.md": named, "index.ts": `export * from "./src/main.js"`, "src/main.ts": `export const onNew = () => ({message: "ok"})`},
		"Moltbot's types": {"handler.ts": `import type { HookHandler } from "../../src/hooks/hooks.js"; import { Config } from "openclaw";
			import { type Event } from "clawdbot/hooks"; enum Word { Yes = "ok" }
			const handler: HookHandler = async (e: Event) => { const _: Config = e.context.cfg; e.messages.push(Word.Yes) }; export default handler`},
		"a tsconfig from Moltbot's tree": {"tsconfig.json": `{"extends": "../../tsconfig.json", "compilerOptions": {"verbatimModuleSyntax": true}}`,
			"handler.ts": `import { word } from "./word.js"; import { type A } from "openclaw"` + sayImport, "word.ts": `export const word = "ok"`},
		"optional Moltbot": {"handler.ts": `let word = "found"; try { await import("openclaw/plugin-sdk") } catch { word = "ok" }` + sayImport},
		"optional require": {"handler.js": `let word = "found"; try { require("absent") } catch { word = "ok" }; module.exports = () => ({message: word})`},
		"import.meta.url": {"word.md": "ok", "handler.js": `import fs from "fs"; import path from "node:path"; import { fileURLToPath } from "url";
			const __dirname = path.dirname(fileURLToPath(import.meta.url)); const word = fs.readFileSync(path.join(__dirname, "word.md"), "utf8")` + sayImport},
		"a URL in a subfolder": {"lib/word.txt": "ok", "handler.ts": `import { word } from "./lib/read"` + sayImport,
			"lib/read.ts": `import { readFile } from "node:fs/promises"; export const word = await readFile(new URL("word.txt", import.meta.url), "utf8")`},
		"__dirname in ESM": {"word.md": "ok", "handler.ts": `const word = require("fs").readFileSync(__dirname + "/word.md", "utf8")` + sayImport},
		"__dirname in a required file": {"lib/word.md": "ok", "lib/read.js": `exports.word = require("fs").readFileSync(__dirname + "/word.md", "utf8")`,
			"handler.js": `const { word } = require("./lib/read"); module.exports = () => ({message: word})`},
		"createRequire": {"data.json": `"ok"`, "handler.mjs": `import { createRequire } from "module";
			const require = createRequire(import.meta.url); const word = require("./data.json")` + sayImport},
		"import.meta.resolve": {"word.md": "ok", "handler.mjs": `import fs from "fs"; const word = fs.readFileSync(new URL(import.meta.resolve("./word.md")), "utf8")` + sayImport},
		"JSON":                {"data.json": `{"word": "ok"}`, "handler.ts": `import data from "./data.json" with {type: "json"}; const { word } = data` + sayImport},
		"a folder's index":    {"word.json": `"ok"`, "lib/index.ts": `export { default as word } from "../word"`, "handler.ts": `import { word } from "./lib"` + sayImport},
		"a rare built-in":     {"handler.js": `import { escape } from "querystring"; import "os"; const word = escape("ok")` + sayImport},
		"dynamic import":      {"word.ts": `export default "ok"`, "handler.ts": `export default async () => ({message: (await import("node:path")).basename((await import("./word.js")).default)})`},
		"computed import": {"word.mjs": `export default "ok"`,
			"handler.js": `module.exports = async () => ({message: (await import(require("url").pathToFileURL(require("path").join(__dirname, "word.mjs")))).default})`},
		"computed require":       {"words/en.js": `module.exports = "ok"`, "words/README.md": "Words", "handler.js": "const language = ['en'][0]; module.exports = () => ({message: require(`./words/${language}`)})"},
		"not the main module":    {"handler.js": cjs + `; if (require.main === module) process.exit(1)`},
		"not the main ES module": {"handler.js": esm + "; if (import.meta.url === `file://${process.argv[1]}`) process.exit(1)"},
		"a child process":        {"handler.ts": `import { execFileSync } from "child_process"; const word = execFileSync(process.execPath, ["-p", "'ok'"]).toString().trim()` + sayImport},
		"a forked child": {"child.cjs": `process.send("ok", () => process.exit())`,
			"handler.js": `module.exports = () => new Promise((done) => require("child_process").fork(__dirname + "/child.cjs").on("message", (message) => done({message})))`},
		"a timer that is awaited": {"handler.js": `export default () => new Promise((done) => { const t = setInterval(() => { clearInterval(t); done({message: "ok"}) }, 5) })`},
		"packages": {"handler.ts": `import o from "old"; import { k } from "@new/pkg"; const word = o + k` + sayImport,
			"node_modules/old/index.js": `module.exports = require("fs").readFileSync(__dirname + "/o", "utf8")`, "node_modules/old/o": "o",
			"node_modules/@new/pkg/package.json": `{"type": "module", "exports": {"import": "./k.js"}}`, "node_modules/@new/pkg/k.js": `export const k = "k"`},
		"packages from deps": {"handler.ts": `import o from "dep"; const word = o + require(["dep", "k"].join("/"))` + sayImport,
			"../../deps/node_modules/dep/index.js": `module.exports = "o"`, "../../deps/node_modules/dep/k.js": `module.exports = "k"`},
		"syntax newer than Node":  {"handler.ts": `const keep = (c: any) => c; @keep class A { accessor word = "ok" }; const { word } = new A()` + sayImport},
		"a shebang, BOM and CRLF": {"handler.js": "\uFEFF#!/usr/bin/env node\r\n" + esm + "\r\n"},
		"UTF-16":                  {"handler.ts": utf16File("// é\r\n" + esm)},
	} {
		t.Run(name, func(t *testing.T) {
			const folder = "a b#%é'/"
			all := files{folder + "HOOK.md": manifest(onNew)}
			for path, text := range f {
				all[folder+path] = text
			}
			r := start(t, all)
			if got := r.replies(""); got != "ok" {
				t.Errorf("got %q\n%s", got, &r.log)
			}
		})
	}
}

func TestLinkedFolderImportsFromWhereItIs(t *testing.T) {
	r := start(t, files{"../src/word.ts": `export default "ok"`, "README.md": ""}.
		hook("../src/linked", `import word from "../word"; export default () => ({message: word})`, onNew))
	if err := os.Symlink(filepath.Join("..", "src", "linked"), filepath.Join(r.dir, "linked")); err != nil {
		t.Skip(err)
	}
	must(t, r.reload())
	equal(t, r.replies(""), "ok")
}

func TestSourcePastTheLimit(t *testing.T) {
	r := start(t, files{}.hook("huge", strings.Repeat(" ", 32<<20+1), onNew))
	contains(t, r.status("huge").Problems, "handler.ts cannot be read: it is larger than 32 MiB")
}

func TestErrorNamesTheLineInTypeScript(t *testing.T) {
	r := start(t, files{"h/lib/fail.ts": "interface A {}\n\nexport function fail(): A {\n  throw new TypeError('no');\n}"}.
		hook("h", `import { fail } from "./lib/fail"; export default fail`, onNew))
	_, err := r.send("")
	contains(t, err, "hook h on command:new: TypeError: no ("+filepath.Join("lib", "fail.ts")+":4:9)")
}

func TestBrokenPackageJSONIsNamed(t *testing.T) {
	r := start(t, files{"h/package.json": `{"name": `, "h/word/index.js": ""}.hook("h", `import "./word"; export default () => {}`, onNew))
	contains(t, r.status("h").Problems, "package.json:1:10: ")
}

func TestMissingExportSaysWhatIsThere(t *testing.T) {
	for code, want := range map[string]string{
		`module.exports = {handle() {}, limit: 1, helper() {}}`: "set export to one of its functions: handle, helper",
		`export default {onNew() {}}`:                           "set export to one of its functions: onNew",
		`export default {id: "p", register(api) {}}`:            "plugins do not run here",
	} {
		_, err := startSerial(t, files{}.hook("h", code, onNew)).send("")
		contains(t, err, want)
	}
}

func TestImportFromTheTreeThatAHookWasWrittenIn(t *testing.T) {
	for path, want := range map[string]string{
		"../../../gateway/boot.js":    "part of Moltbot itself",
		"../../../cli/deps.js":        "part of Moltbot itself",
		"../../llm-slug-generator.js": "part of Moltbot itself",
		"../../../utils.js":           "copy the file into the hook's folder",
		"./gateway/boot.js":           "add the file",
	} {
		r := startSerial(t, files{}.hook("h", `export { default } from "`+path+`"`, onNew))
		contains(t, r.status("h").Problems, want)
	}
}
