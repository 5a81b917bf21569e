package webhdfs

import (
	"net/http"

	"github.com/howdah-dev/howdah/internal/ipc"
)

// An operation has either an answer, for [request.send], or a transfer, which
// is reached by a redirect and writes its own reply unless it fails.
type operation struct {
	method   string
	answer   func(*request) (any, error)
	transfer func(*request) error
	required []string // parameters
}

func get(answer func(*request) (any, error), required ...string) operation {
	return operation{method: http.MethodGet, answer: answer, required: required}
}

func put(answer func(*request) (any, error), required ...string) operation {
	return operation{method: http.MethodPut, answer: answer, required: required}
}

func post(answer func(*request) (any, error), required ...string) operation {
	return operation{method: http.MethodPost, answer: answer, required: required}
}

// operations is every one that Apache Hadoop 3.5 knows.
var operations = map[string]operation{
	"OPEN":            {method: http.MethodGet, transfer: (*request).open},
	"GETFILECHECKSUM": {method: http.MethodGet, transfer: (*request).checksum},
	"CREATE":          {method: http.MethodPut, transfer: (*request).create},
	"APPEND":          {method: http.MethodPost, transfer: (*request).append},

	"GETFILESTATUS":         get((*request).fileStatus),
	"GETFILELINKSTATUS":     get((*request).fileStatus),
	"GETLINKTARGET":         get((*request).linkTarget),
	"LISTSTATUS":            get((*request).list),
	"LISTSTATUS_BATCH":      get((*request).listBatch),
	"GETCONTENTSUMMARY":     get((*request).contentSummary),
	"GETQUOTAUSAGE":         get((*request).quotaUsage),
	"GETFILEBLOCKLOCATIONS": get((*request).blockLocations),
	"GET_BLOCK_LOCATIONS":   get((*request).locatedBlocks),
	"GETHOMEDIRECTORY":      get((*request).homeDirectory),
	"GETTRASHROOT":          get((*request).trashRoot),
	"GETTRASHROOTS":         get((*request).trashRoots),
	"GETSERVERDEFAULTS":     get((*request).serverDefaults),
	"GETSTATUS":             get((*request).space),

	"MKDIRS":         put((*request).mkdirs),
	"RENAME":         put((*request).rename, "destination"),
	"DELETE":         {method: http.MethodDelete, answer: (*request).delete},
	"CONCAT":         post((*request).concat, "sources"),
	"TRUNCATE":       post((*request).truncate, "newlength"),
	"SETREPLICATION": put((*request).setReplication),
	"SETOWNER":       put((*request).setOwner),
	"SETPERMISSION":  put((*request).setPermission),
	"SETTIMES":       put((*request).setTimes),
	"SETQUOTA":       put((*request).setQuota),

	"CHECKACCESS":      get((*request).checkAccess, "fsaction"),
	"GETACLSTATUS":     get((*request).aclStatus),
	"SETACL":           put((*request).setACL, "aclspec"),
	"MODIFYACLENTRIES": put((*request).modifyACL, "aclspec"),
	"REMOVEACLENTRIES": put((*request).removeACLEntries, "aclspec"),
	"REMOVEDEFAULTACL": put((*request).removeDefaultACL),
	"REMOVEACL":        put((*request).removeACL),
	"GETXATTRS":        get((*request).xattrs),
	"LISTXATTRS":       get((*request).listXAttrs),
	"SETXATTR":         put((*request).setXAttr, "xattr.name", "flag"),
	"REMOVEXATTR":      put((*request).removeXAttr, "xattr.name"),

	"ALLOWSNAPSHOT":                 put((*request).allowSnapshot),
	"DISALLOWSNAPSHOT":              put((*request).disallowSnapshot),
	"CREATESNAPSHOT":                put((*request).createSnapshot),
	"RENAMESNAPSHOT":                put((*request).renameSnapshot, "oldsnapshotname", "snapshotname"),
	"DELETESNAPSHOT":                {method: http.MethodDelete, answer: (*request).deleteSnapshot, required: []string{"snapshotname"}},
	"GETSNAPSHOTLIST":               get((*request).snapshots),
	"GETSNAPSHOTTABLEDIRECTORYLIST": get((*request).snapshottableDirectories),
	"GETSNAPSHOTDIFF":               get((*request).snapshotDiff),
	"GETSNAPSHOTDIFFLISTING":        get((*request).snapshotDiffListing),

	"GETDELEGATIONTOKEN":    get((*request).getToken),
	"RENEWDELEGATIONTOKEN":  put((*request).renewToken, "token"),
	"CANCELDELEGATIONTOKEN": put((*request).cancelToken, "token"),

	// Of a feature that Howdah lacks, a question is told that none is set, and a change is refused.
	"GETSTORAGEPOLICY":      get((*request).storagePolicy),
	"GETALLSTORAGEPOLICY":   get((*request).storagePolicies),
	"SETSTORAGEPOLICY":      put(unsupported("storage policies")),
	"SATISFYSTORAGEPOLICY":  put(unsupported("storage policies")),
	"UNSETSTORAGEPOLICY":    post(unsupported("storage policies")),
	"SETQUOTABYSTORAGETYPE": put(unsupported("quotas by storage type")),
	"GETECPOLICY":           get((*request).erasureCodingPolicy),
	"GETECPOLICIES":         get(always(object{"ErasureCodingPolicies": object{"ErasureCodingPolicyInfo": []any{}}})),
	"GETECCODECS":           get(always(object{"ErasureCodingCodecs": object{}})),
	"ENABLEECPOLICY":        put(unsupported("erasure coding")),
	"DISABLEECPOLICY":       put(unsupported("erasure coding")),
	"SETECPOLICY":           put(unsupported("erasure coding")),
	"UNSETECPOLICY":         post(unsupported("erasure coding")),
	"CREATESYMLINK":         put(unsupported("symbolic links")),
}

func always(answer any) func(*request) (any, error) {
	return func(*request) (any, error) { return answer, nil }
}

func unsupported(feature string) func(*request) (any, error) {
	return func(*request) (any, error) {
		return nil, ipc.Errorf(ipc.UnsupportedOperationException, "Howdah does not support %s", feature)
	}
}

// done is the empty answer to a call whose response holds nothing.
func done[Response any](_ Response, err error) (any, error) { return nil, err }

// boolean is the answer to a call whose response is yes or no.
func boolean[Response interface{ GetResult() bool }](response Response, err error) (any, error) {
	return object{"boolean": response.GetResult()}, err
}

// each converts a list, giving [] and not null for an empty one.
func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}
