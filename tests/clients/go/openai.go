package main

import (
	"context"
	"errors"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"
)

func openAIClient(q question) *openai.Client {
	client := openai.NewClient(option.WithBaseURL(q.url+"/v1"), option.WithAPIKey("key"))
	return &client
}

// failedResponse is an event, which the SDK leaves to its caller.
type failedResponse struct{ responses.ResponseError }

func (f failedResponse) Error() string { return f.Message }

func openAIError(err error) *apiError {
	if known, ok := errors.AsType[*openai.Error](err); ok {
		return &apiError{known.StatusCode, known.Code + ": " + known.Message}
	}
	if known, ok := errors.AsType[*ssestream.StreamError](err); ok {
		return &apiError{Message: known.Message}
	}
	if known, ok := errors.AsType[failedResponse](err); ok {
		return &apiError{Message: known.Message}
	}
	return nil
}

type chatAPI struct{}

func (chatAPI) params(q question) openai.ChatCompletionNewParams {
	messages := []openai.ChatCompletionMessageParamUnion{openai.UserMessage(q.prompt)}
	return openai.ChatCompletionNewParams{Model: q.model, Messages: messages}
}

func (a chatAPI) call(q question) ([]string, error) {
	params := a.params(q)
	book := openai.FunctionDefinitionParam{Name: "book", Parameters: q.schema, Strict: openai.Bool(q.strict)}
	params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(book))
	params.ToolChoice = openai.ToolChoiceOptionFunctionToolChoice(
		openai.ChatCompletionNamedToolChoiceFunctionParam{Name: "book"})
	reply, err := openAIClient(q).Chat.Completions.New(context.Background(), params)
	if err != nil {
		return nil, err
	}
	return []string{reply.Choices[0].Message.ToolCalls[0].Function.Arguments}, nil
}

func (a chatAPI) stream(q question) (pieces []string, err error) {
	params := a.params(q)
	params.ResponseFormat.OfJSONSchema = &openai.ResponseFormatJSONSchemaParam{
		JSONSchema: openai.ResponseFormatJSONSchemaJSONSchemaParam{
			Name: "booking", Schema: q.schema, Strict: openai.Bool(q.strict),
		},
	}
	stream := openAIClient(q).Chat.Completions.NewStreaming(context.Background(), params)
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		chunk := stream.Current()
		if !whole.AddChunk(chunk) {
			return nil, errors.New("the accumulator refused " + chunk.RawJSON())
		}
		if len(chunk.Choices) > 0 && chunk.Choices[0].Delta.Content != "" {
			pieces = append(pieces, chunk.Choices[0].Delta.Content)
		}
	}
	return pieces, stream.Err()
}

type responsesAPI struct{}

func (responsesAPI) params(q question) responses.ResponseNewParams {
	input := responses.ResponseNewParamsInputUnion{OfString: openai.String(q.prompt)}
	return responses.ResponseNewParams{Model: q.model, Input: input}
}

func (a responsesAPI) call(q question) ([]string, error) {
	params := a.params(q)
	params.Tools = append(params.Tools, responses.ToolParamOfFunction("book", q.schema, q.strict))
	params.ToolChoice.OfFunctionTool = &responses.ToolChoiceFunctionParam{Name: "book"}
	reply, err := openAIClient(q).Responses.New(context.Background(), params)
	if err != nil {
		return nil, err
	}
	return []string{reply.Output[len(reply.Output)-1].AsFunctionCall().Arguments}, nil
}

func (a responsesAPI) stream(q question) (pieces []string, err error) {
	params := a.params(q)
	params.Text.Format = responses.ResponseFormatTextConfigParamOfJSONSchema("booking", q.schema)
	params.Text.Format.OfJSONSchema.Strict = openai.Bool(q.strict)
	stream := openAIClient(q).Responses.NewStreaming(context.Background(), params)
	for stream.Next() {
		switch event := stream.Current().AsAny().(type) {
		case responses.ResponseTextDeltaEvent:
			pieces = append(pieces, event.Delta)
		case responses.ResponseFailedEvent:
			return nil, failedResponse{event.Response.Error}
		}
	}
	return pieces, stream.Err()
}
