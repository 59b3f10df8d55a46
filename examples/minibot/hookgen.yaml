topics: github.com/hookgen/hookgen/examples/minibot/events.Topics
