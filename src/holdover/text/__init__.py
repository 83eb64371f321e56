"""Plain text: words and stems, sentences, dates, and quoting."""
