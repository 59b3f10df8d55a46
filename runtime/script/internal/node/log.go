package node

import (
	"bytes"
	"context"
	"log/slog"
	"strconv"
)

// maxLogLine is where a line of output is broken.
const maxLogLine = 16 << 10

// A lineLog logs each line that is written to one of a worker's streams, as the script's that wrote it.
type lineLog struct {
	worker  *worker
	writer  int // the index of that script
	level   slog.Level
	partial []byte
}

func newLineLogs(w *worker) (stdout, stderr *lineLog) {
	return &lineLog{worker: w, level: slog.LevelInfo}, &lineLog{worker: w, level: slog.LevelWarn}
}

func (l *lineLog) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		if l.partial = append(l.partial, line...); bytes.HasSuffix(line, []byte("\n")) || len(l.partial) >= maxLogLine {
			l.flush()
		}
	}
	return len(data), nil
}

func (l *lineLog) flush() {
	text := bytes.TrimRight(l.partial, "\r\n")
	if index, marked := bytes.CutPrefix(text, []byte("\x00script ")); marked {
		l.writer, _ = strconv.Atoi(string(index)) // worker.js wrote it
	} else if len(text) > 0 {
		l.worker.module(l.writer).Logger.Log(context.Background(), l.level, string(text))
	}
	l.partial = l.partial[:0]
}
