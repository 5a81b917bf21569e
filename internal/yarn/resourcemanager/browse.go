package resourcemanager

import (
	"context"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/proto/appstorepb"
	"github.com/howdah-dev/howdah/internal/wait"
	"github.com/howdah-dev/howdah/internal/yarn"
)

const (
	maxPage        = 1000
	maxSearchBytes = 256
)

// ListApplications makes reports only for the page, so that a long history holds the lock briefly.
func (rm clientService) ListApplications(ctx context.Context, request *appstorepb.ListRequest) (*appstorepb.ListResponse, error) {
	if bytes := len(request.GetSearch()); bytes > maxSearchBytes {
		return nil, refuse("the search takes %d bytes, and the limit is %d", bytes, maxSearchBytes)
	}
	response, c := &appstorepb.ListResponse{Counts: map[string]int32{}}, rm.callerOf(ctx)
	words, queue := strings.Fields(strings.ToLower(request.GetSearch())), request.GetQueue()
	return response, rm.call(func() error {
		var active, ended []*application
		for _, app := range slices.Backward(rm.sortedApplications()) {
			if queue != "" && !strings.HasPrefix(app.queue()+".", queue+".") || request.User != nil && *request.User != app.row.GetUser() || !app.mentions(words) {
				continue
			}
			phase := string(yarn.PhaseOf(app.state(), app.row.Outcome.GetStatus()))
			switch response.Counts[phase]++; {
			case request.GetPhase() != "" && request.GetPhase() != phase:
			case wait.Happened(app.ended):
				ended = append(ended, app)
			default:
				active = append(active, app)
			}
		}
		skip, limit := max(int(request.GetSkip()), 0), min(max(int(request.GetLimit()), 0), maxPage)
		page := slices.Concat(active, ended)
		if request.GetHeldUp() {
			page = heldUp(active, skip+limit)
		}
		for _, app := range page[min(skip, len(page)):min(skip+limit, len(page))] {
			response.Applications = append(response.Applications, rm.applicationReport(app, c))
		}
		return nil
	})
}

// heldUp stops when it has enough, since finding an application's reason takes time.
func heldUp(newestFirst []*application, enough int) (found []*application) {
	for _, app := range slices.Backward(newestFirst) {
		if len(found) < enough && app.attempt != nil && app.attempt.waitReason() != "" {
			found = append(found, app)
		}
	}
	return found
}

// mentions looks only at what anyone may see.
func (app *application) mentions(words []string) bool {
	if len(words) == 0 {
		return true
	}
	s := app.row.Submission
	known := []string{app.id.String(), s.GetApplicationName(), app.row.GetUser(), app.queue(), s.GetApplicationType()}
	text := strings.ToLower(strings.Join(append(known, s.ApplicationTags...), " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func (rm masterService) KeepRecord(ctx context.Context, request *appstorepb.KeepRecordRequest) (*appstorepb.KeepRecordResponse, error) {
	if bytes := len(request.Record); bytes > yarn.MaxRecordBytes {
		return nil, refuse("the record takes %d bytes, and the limit is %d", bytes, yarn.MaxRecordBytes)
	}
	return &appstorepb.KeepRecordResponse{}, rm.call(func() error {
		a, err := rm.hearFrom(ctx, false)
		if err == nil {
			a.app.record = request.Record
		}
		return err
	})
}

// saveRecord goes just before an application's outcome, and so usually shares its write.
func (rm *manager) saveRecord(app *application) {
	if app.record == nil || rm.term.Format() < consensus.RecordFormat {
		app.record = nil
		return
	}
	rm.journal.add(change{record: &appstorepb.Record{Application: app.id.Proto(), Content: app.record}, then: func() { app.record = nil }})
}

func (rm clientService) GetRecord(ctx context.Context, request *appstorepb.GetRecordRequest) (*appstorepb.GetRecordResponse, error) {
	response := &appstorepb.GetRecordResponse{}
	err := rm.inspect(ctx, yarn.ApplicationIDFrom(request.Application), func(app *application) error {
		response.Record = app.record
		return nil
	})
	if err != nil || response.Record != nil {
		return response, err
	}
	return response, rm.term.Read(ctx, func(r kv.Reader) (err error) {
		var stored appstorepb.Record
		if value, found := r.Get(recordKey(request.Application)); found {
			err = records.Decode(value, &stored)
		}
		response.Record = stored.Content
		return err
	})
}
