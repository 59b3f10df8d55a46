package pack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hookgen/hookgen/internal/hookdir"
	"github.com/hookgen/hookgen/internal/manifest"
)

const nodeModules = "node_modules"

// A Pack is one hook, or a folder of them, that has been fetched and is not yet in place.
type Pack struct {
	Name    string // of the folder that it will have
	Dir     string // where it is now
	Version string // the commit, or the npm version; empty for an archive or a folder
	Hooks   []hookdir.Folder
}

// Download puts the files of spec in the new folder dir, and returns their commit or version.
// It runs none of them, and makes no link.
func Download(ctx context.Context, spec Spec, dir string) (version string, err error) {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp("", "hookgen-fetch")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	x := &extractor{ctx: ctx, dir: dir}
	switch spec.Kind {
	case Git:
		version, err = x.git(spec, scratch)
	case NPM:
		version, err = x.npm(spec, scratch)
	case Archive:
		err = x.archive(spec.Location)
	case Folder:
		var from string
		if from, err = filepath.EvalSymlinks(spec.Location); err == nil {
			err = x.tree(from, ".")
		}
	default:
		err = errors.New("this is a Go package, which `hookgen add` or `hookgen build --with` compiles in")
	}
	if err == nil {
		err = x.resolveLinks()
	}
	return version, err
}

func (x *extractor) git(spec Spec, repo string) (string, error) {
	// Inside a git hook, these would point every command at the user's own repository.
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}, name)
	})
	git := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(x.ctx, "git", append([]string{"--git-dir", repo, "-c", "core.autocrlf=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}, args...)...)
		cmd.Env = env
		return cmd
	}
	if _, err := output(git("init", "--quiet", "--bare", "--template=")); err != nil {
		return "", err
	}
	rev := "FETCH_HEAD"
	_, err := output(git("fetch", "--quiet", "--depth=1", "--no-tags", "--", spec.Location, cmp.Or(spec.Ref, "HEAD")))
	if err != nil && spec.Ref != "" && strings.Trim(spec.Ref, "0123456789abcdef") == "" {
		// Servers look up no short commit, and some no full one.
		rev = spec.Ref
		_, err = output(git("fetch", "--quiet", "--tags", "--", spec.Location, "+refs/heads/*:refs/heads/*"))
	}
	if err != nil {
		return "", errors.New(strings.ReplaceAll(err.Error(), spec.Location, redact(spec.Location)))
	}
	commit, err := output(git("rev-parse", "--verify", "--quiet", rev+"^{commit}"))
	if err != nil {
		return "", fmt.Errorf("the repository has no branch, tag or commit %q", spec.Ref)
	}

	// Read as an archive, the tree meets the same checks and limits as any other.
	cmd := git("archive", "--format=tar", commit)
	tree, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", err
	}
	if err = x.tar(tree); err == nil {
		_, err = io.Copy(io.Discard, tree)
	}
	_ = tree.Close() // ends git, if the tree was refused
	return commit, cmp.Or(err, cmd.Wait())
}

// npm has npm download the tarball, so that the user's registries, credentials and integrity checks apply.
func (x *extractor) npm(spec Spec, scratch string) (string, error) {
	_, err := output(exec.CommandContext(x.ctx, "npm", "pack", "--ignore-scripts", "--no-update-notifier", "--loglevel=error", "--prefer-online",
		"--pack-destination", scratch, "--", spec.Location+"@"+cmp.Or(spec.Ref, "latest")))
	if err != nil {
		return "", err
	}
	files, err := os.ReadDir(scratch)
	if err != nil || len(files) != 1 {
		return "", cmp.Or(err, fmt.Errorf("npm pack wrote %d files, not one", len(files)))
	}
	// It is named scope-name-version.tgz.
	name := strings.ReplaceAll(strings.TrimPrefix(spec.Location, "@"), "/", "-")
	version := strings.TrimSuffix(strings.TrimPrefix(files[0].Name(), name+"-"), ".tgz")
	return version, x.archive(filepath.Join(scratch, files[0].Name()))
}

// output runs cmd. Its error holds what cmd said, with nothing that a terminal would obey.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	out, err := cmd.Output()
	if said := strings.TrimSpace(stderr.String()); err != nil && said != "" {
		err = fmt.Errorf("%s: %s", cmd.Args[0], strings.Map(printable, said))
	}
	return strings.TrimSpace(string(out)), err
}

func printable(r rune) rune {
	if r < ' ' && r != '\n' || r >= 0x7f && r < 0xa0 {
		return -1
	}
	return r
}

// fetch downloads spec under the folder work, and finds its hooks. A name that is not empty overrides the pack's own.
func fetch(ctx context.Context, spec Spec, work, name string) (*Pack, error) {
	work, err := os.MkdirTemp(work, "new")
	if err != nil {
		return nil, err
	}
	// A HOOK.md that gives no name is named after its folder.
	fallback, err := FolderName(spec.baseName())
	if err != nil {
		fallback = "pack"
	}
	p := &Pack{Dir: filepath.Join(work, fallback)}
	if p.Version, err = Download(ctx, spec, p.Dir); err != nil {
		return nil, err
	}
	if spec.Kind == Archive || spec.Kind == NPM {
		if err := unwrap(p.Dir); err != nil {
			return nil, err
		}
	}
	own, err := p.findHooks()
	if err != nil {
		// The work folder is about to go, so its path would only mislead.
		return nil, errors.New(strings.ReplaceAll(err.Error(), p.Dir+string(filepath.Separator), ""))
	}
	if p.Name, err = FolderName(cmp.Or(name, own, fallback)); err != nil {
		p.Name = fallback
	}
	return p, nil
}

// unwrap replaces dir with the one folder in it, in which npm and most archives wrap their files.
func unwrap(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) != 1 || !entries[0].IsDir() {
		return err
	}
	wrapper := dir + ".wrapper"
	if err := os.Rename(dir, wrapper); err != nil {
		return err
	}
	return os.Rename(filepath.Join(wrapper, entries[0].Name()), dir)
}

// findHooks fills in Hooks, and returns what the pack calls itself.
func (p *Pack) findHooks() (name string, err error) {
	top, err := hookdir.Read(p.Dir)
	if err != nil {
		return "", err
	}
	if top.IsHook() {
		p.Hooks = []hookdir.Folder{top}
		return hookName(p.Dir), nil
	}
	packed, err := top.Packed()
	if err != nil {
		return "", err
	}
	if p.Hooks = slices.DeleteFunc(packed, func(f hookdir.Folder) bool { return !f.IsHook() }); len(p.Hooks) == 0 {
		return "", errors.New("it holds no hook: there is no HOOK.md at its top, in its folders or those of its hooks/, and no list in a package.json")
	}
	pkg, err := top.Package()
	return pkg.Name[strings.LastIndexByte(pkg.Name, '/')+1:], err
}

// hookName returns the name of the hook in dir. What is wrong with its HOOK.md is for the caller's Verify to say.
func hookName(dir string) string {
	if m, _ := manifest.Read(filepath.Join(dir, hookdir.Manifest), hookdir.Manifest); m != nil {
		return m.Name
	}
	return filepath.Base(dir)
}
