module github.com/hookgen/hookgen/bench

go 1.26.0

// The benchmarks measure the checkout that they stand in.
replace github.com/hookgen/hookgen => ../
