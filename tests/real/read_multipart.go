// Reads one JSON string per line, and prints what Go's libraries make of it as a multipart: its parts, or null.
package main

import (
	"encoding/json"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"os"
	"strings"
)

func partsOf(text string) [][2]string {
	message, err := mail.ReadMessage(strings.NewReader(text))
	if err != nil {
		return nil
	}
	kind, parameters, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	if err != nil || !strings.HasPrefix(kind, "multipart/") {
		return nil
	}
	parts := [][2]string{}
	for reader := multipart.NewReader(message.Body, parameters["boundary"]); ; {
		part, err := reader.NextPart()
		if err == io.EOF {
			return parts
		} else if err != nil {
			return nil
		}
		kind = part.Header.Get("Content-Type")
		if kind != "" {
			if kind, _, err = mime.ParseMediaType(kind); err != nil {
				return nil
			}
		}
		body, err := io.ReadAll(part)
		if err != nil {
			return nil
		}
		parts = append(parts, [2]string{kind, string(body)})
	}
}

func main() {
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for text := ""; input.Decode(&text) == nil; {
		output.Encode(partsOf(text))
	}
}
