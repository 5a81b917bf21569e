package object

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
)

// ErrEither is the kind of a copy's refusal that does not say whether the source has changed or the target exists.
var ErrEither = errors.New("a condition of the copy does not hold")

// A Refusal is a store's answer that a request has failed.
type Refusal struct {
	Status        int // 0 if the request was never sent
	Code, Message string
	Kind          error // what it matches, such as [fs.ErrNotExist]
	Passing       bool  // the same request may yet succeed
	Expired       bool  // the credentials must be renewed, if they are temporary
	Repeated      bool  // an earlier try may have taken effect
}

func newRefusal(status int, precondition error) *Refusal {
	r := &Refusal{Status: status}
	switch status {
	case http.StatusNotFound:
		r.Kind = fs.ErrNotExist
	case http.StatusUnauthorized, http.StatusForbidden:
		r.Kind = fs.ErrPermission
	case http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable:
		r.Kind = precondition
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		r.Passing = true
	default:
		r.Passing = status >= http.StatusInternalServerError && status != http.StatusNotImplemented
	}
	return r
}

// NoBucket makes r say that the bucket itself is missing, which is not the same as a missing file.
func (r *Refusal) NoBucket(name string) {
	r.Kind, r.Message = nil, fmt.Sprintf("the bucket %q does not exist; check its name and the endpoint, or make it with the vendor's tools", name)
}

func (r *Refusal) Unwrap() error { return r.Kind }

func (r *Refusal) Error() string {
	if r.Status == 0 {
		return r.Message
	}
	message, _, _ := strings.Cut(r.Message, "\n") // Azure goes on with ids and times
	if r.Kind != nil {
		message = strings.TrimSuffix(r.Kind.Error()+": "+message, ": ")
	}
	return fmt.Sprintf("%.500s (%d %.100s)", cmp.Or(message, "the store refused"), r.Status, cmp.Or(r.Code, http.StatusText(r.Status)))
}
