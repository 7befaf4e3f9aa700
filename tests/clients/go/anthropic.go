package main

import (
	"context"
	"errors"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
)

func anthropicClient(q question) *anthropic.Client {
	client := anthropic.NewClient(option.WithBaseURL(q.url), option.WithAPIKey("key"))
	return &client
}

func anthropicError(err error) *apiError {
	if known, ok := errors.AsType[*anthropic.Error](err); ok {
		return &apiError{known.StatusCode, known.RawJSON()}
	}
	return nil
}

type messagesAPI struct{}

func (messagesAPI) params(q question) anthropic.MessageNewParams {
	messages := []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(q.prompt))}
	return anthropic.MessageNewParams{Model: anthropic.Model(q.model), MaxTokens: 1024, Messages: messages}
}

func (a messagesAPI) call(q question) ([]string, error) {
	params := a.params(q)
	book := anthropic.ToolUnionParamOfTool(anthropic.ToolInputSchemaParam{ExtraFields: q.schema}, "book")
	params.Tools = append(params.Tools, book)
	params.ToolChoice = anthropic.ToolChoiceParamOfTool("book")
	reply, err := anthropicClient(q).Messages.New(context.Background(), params)
	if err != nil {
		return nil, err
	}
	return []string{string(reply.Content[0].AsToolUse().Input)}, nil
}

func (a messagesAPI) stream(q question) (pieces []string, err error) {
	params := a.params(q)
	// This helper cuts a schema down to what Anthropic enforces.
	params.OutputConfig.Format.Schema = anthropic.BetaJSONSchemaOutputFormat(q.schema).Schema.(map[string]any)
	stream := anthropicClient(q).Messages.NewStreaming(context.Background(), params)
	var whole anthropic.Message
	for stream.Next() {
		event := stream.Current()
		if err := whole.Accumulate(event); err != nil {
			return nil, err
		}
		if event.Delta.Text != "" {
			pieces = append(pieces, event.Delta.Text)
		}
	}
	return pieces, stream.Err()
}
