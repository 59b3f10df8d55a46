//go:build tools

// Blank imports here pin hooks from other modules, which hookgen then compiles in as plugins.

package hookgen
