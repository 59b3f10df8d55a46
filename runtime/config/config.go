// Package config reads moltbot.json.
package config

import (
	"fmt"
	"os"

	"github.com/hookgen/hookgen/internal/json5"
	"github.com/hookgen/hookgen/runtime"
)

// Load reads the JSON5 file at path. The error of a missing file wraps fs.ErrNotExist.
func Load(path string) (runtime.Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	cfg, err := Parse(string(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return cfg, nil
}

// Parse reads a config from JSON5 text.
func Parse(text string) (runtime.Config, error) {
	if json5.Blank(text) {
		return runtime.Config{}, nil
	}
	root, err := json5.Parse(text)
	if err != nil {
		return nil, err
	}
	cfg, ok := root.Value().(map[string]any)
	if !ok {
		return nil, fmt.Errorf("a config must be an object")
	}
	return cfg, nil
}
