package main

import (
	"math"
	"testing"

	"github.com/anishathalye/porcupine"
)

// The fault run proves nothing unless its model can say no.
func TestModelCatchesWhatAFailoverCouldBreak(t *testing.T) {
	create := porcupine.Operation{Input: call{kind: "create", file: 7}, Output: result{}, Call: 0, Return: 1}
	doubtful := create
	doubtful.Output, doubtful.Return = result{unknown: true}, math.MaxInt64
	later := func(c call, got result) porcupine.Operation {
		return porcupine.Operation{Input: c, Output: got, Call: 2, Return: 3}
	}
	for name, test := range map[string]struct {
		first, second porcupine.Operation
		legal         bool
	}{
		"a create is seen":                  {create, later(call{kind: "list"}, result{listed: folder{7}}), true},
		"a create is lost, or read stale":   {create, later(call{kind: "list"}, result{}), false},
		"a retried rename is applied twice": {create, later(call{kind: "rename", to: 1}, result{refused: true}), false},
		"two creates win":                   {create, later(call{kind: "create", file: 8}, result{}), false},
		"a doubtful create happened":        {doubtful, later(call{kind: "list"}, result{listed: folder{7}}), true},
		"a doubtful create did not":         {doubtful, later(call{kind: "list"}, result{}), true},
	} {
		if got := porcupine.CheckOperations(model, []porcupine.Operation{test.first, test.second}); got != test.legal {
			t.Errorf("%s: linearizable is %v", name, got)
		}
	}
}
