// Asks for a booking through OpenAI's or Anthropic's SDK, and prints what came of it as JSON.
//
// Usage: client chat|responses|messages call|stream closed|open URL MODEL PROMPT
package main

import (
	"encoding/json"
	"log"
	"os"
	"strings"
	"time"

	"github.com/invopop/jsonschema"
)

// Booking has a schema that the upstream can enforce.
type Booking struct {
	Code     string    `json:"code" jsonschema:"pattern=^[A-Z]{2}-\\d{4}$"`
	Email    string    `json:"email" jsonschema:"format=email"`
	Room     string    `json:"room" jsonschema:"enum=single,enum=double"`
	Arrival  string    `json:"arrival" jsonschema:"format=date"`
	BookedAt time.Time `json:"bookedAt"`
	Note     *string   `json:"note" jsonschema:"nullable"`
	Nights   int       `json:"nights" jsonschema:"minimum=1,maximum=30"`
}

// OpenBooking adds an optional key and a map, which rule out strict mode.
type OpenBooking struct {
	Booking
	Coupon string         `json:"coupon,omitempty"`
	Extras map[string]int `json:"extras"`
}

type question struct {
	url, model, prompt string
	schema             map[string]any
	strict             bool
}

// apiError is made only from an SDK's own type of error.
type apiError struct {
	Status  int    `json:"status,omitempty"`
	Message string `json:"message"`
}

// An api gives a forced call's arguments, or the pieces of a streamed answer.
type api interface {
	call(q question) ([]string, error)
	stream(q question) ([]string, error)
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func schemaOf(value any) (schema map[string]any) {
	reflector := jsonschema.Reflector{DoNotReference: true}
	written, err := json.Marshal(reflector.Reflect(value))
	must(err)
	must(json.Unmarshal(written, &schema))
	return schema
}

func main() {
	client := map[string]api{"chat": chatAPI{}, "responses": responsesAPI{}, "messages": messagesAPI{}}[os.Args[1]]
	ask := map[string]func(question) ([]string, error){"call": client.call, "stream": client.stream}[os.Args[2]]
	value := map[string]any{"closed": &Booking{}, "open": &OpenBooking{}}[os.Args[3]]
	pieces, err := ask(question{os.Args[4], os.Args[5], os.Args[6], schemaOf(value), os.Args[3] == "closed"})

	outcome := map[string]any{"value": value, "pieces": len(pieces)}
	if err == nil {
		must(json.Unmarshal([]byte(strings.Join(pieces, "")), value))
	} else if known := openAIError(err); known != nil {
		outcome = map[string]any{"error": known}
	} else if known := anthropicError(err); known != nil {
		outcome = map[string]any{"error": known}
	} else {
		log.Fatalf("%T: %v", err, err)
	}
	must(json.NewEncoder(os.Stdout).Encode(outcome))
}
