package delegation

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/proto"
	pb "github.com/howdah-dev/howdah/internal/proto/tokenpb"
)

// The rows:
//
//	"Kl"          the last id given out (4)
//	"Kt" id(4)    a version byte and a tokenpb.Row
//	"Ku" user     how many rows the user has (4)
//
// A command is a version byte and a tokenpb.Command.
const (
	lastIDKey     = "Kl"
	tokenPrefix   = "Kt"
	countPrefix   = "Ku"
	formatVersion = 1

	// maxPerUser tokens are kept, ended ones included.
	maxPerUser = 50_000
)

// MachineID is the tokens' place in the log.
const MachineID consensus.MachineID = 9

// Machine returns the state machine that keeps the tokens.
func Machine() consensus.Machine { return store{} }

type store struct{}

// Apply returns an error, or the descriptions of the tokens that it changed.
func (store) Apply(tx kv.Tx, data []byte) any {
	var command pb.Command
	if err := records.Decode(data, &command); err != nil {
		return err
	}
	var changed []*pb.Description
	save := func(row *pb.Row) {
		tx.Set(tokenKey(row.Description.Id), records.Encode(row))
		changed = append(changed, row.Description)
	}
	if row := command.Issue; row != nil {
		d := row.Description
		if d.Id = add(tx, lastIDKey, 1); d.Id > math.MaxInt32 {
			return errors.New("this cluster has used up the numbers that tokens can have")
		}
		if add(tx, countPrefix+d.User, 1) > maxPerUser {
			return fmt.Errorf("%s has %d tokens, which is the limit; one counts until a day after it has ended", d.User, maxPerUser)
		}
		save(row)
	}
	for _, id := range command.Renew {
		if row := load(tx, id); row != nil && ended(row.Description, command.TimeMs) == nil {
			d := row.Description
			d.ExpiresMs = max(d.ExpiresMs, min(d.LimitMs, command.TimeMs+d.LifetimeMs))
			save(row)
		}
	}
	for _, id := range command.Revoke {
		if row := load(tx, id); row != nil && row.Description.RevokedMs == 0 {
			row.Description.RevokedMs = command.TimeMs
			save(row)
		}
	}
	for _, id := range command.Forget {
		if row := load(tx, id); row != nil {
			add(tx, countPrefix+row.Description.User, -1)
			tx.Delete(tokenKey(id))
		}
	}
	return changed
}

func add(tx kv.Tx, key string, step int32) uint32 {
	sum := uint32(step)
	if value, found := tx.Get([]byte(key)); found {
		sum += binary.BigEndian.Uint32(value)
	}
	if sum == 0 {
		tx.Delete([]byte(key))
	} else {
		tx.Set([]byte(key), binary.BigEndian.AppendUint32(nil, sum))
	}
	return sum
}

func tokenKey(id uint32) []byte { return binary.BigEndian.AppendUint32([]byte(tokenPrefix), id) }

// load returns nil if there is no such token.
func load(rows kv.Reader, id uint32) *pb.Row {
	if value, found := rows.Get(tokenKey(id)); found {
		return decodeRow(value)
	}
	return nil
}

// after yields the tokens whose ids are higher, in order.
func after(rows kv.Reader, id uint32) iter.Seq[*pb.Row] {
	return func(yield func(*pb.Row) bool) {
		for _, value := range rows.Scan(kv.After(tokenKey(id)), kv.End([]byte(tokenPrefix))) {
			if !yield(decodeRow(value)) {
				return
			}
		}
	}
}

func decodeRow(value []byte) *pb.Row {
	row := &pb.Row{}
	if err := records.Decode(value, row); err != nil {
		panic(kv.Fault{Err: err})
	}
	return row
}

var records = proto.Versioned{What: "a token's record", Version: formatVersion}
