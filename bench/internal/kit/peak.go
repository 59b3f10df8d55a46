package kit

import (
	"os/exec"
	"reflect"
	"runtime"
)

// PeakMB returns the most memory that an ended command, or any child that it waited for, held. It needs Unix.
func PeakMB(cmd *exec.Cmd) float64 {
	peak := float64(reflect.ValueOf(cmd.ProcessState.SysUsage()).Elem().FieldByName("Maxrss").Int())
	if runtime.GOOS == "darwin" { // bytes there, and kilobytes elsewhere
		peak /= 1024
	}
	return peak / 1024
}
