package webhdfs_test

import (
	"fmt"
	"net/url"
	"slices"
	"testing"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
)

// A word after the status must occur in the reply; one that starts with "=" is the whole of it.
var scripts = map[string]string{
	"files": `
		PUT /f/a?op=CREATE < hello => 201 =
		PUT /f/a?op=CREATE < again => 403 "exception":"FileAlreadyExistsException"
		POST /f/a?op=APPEND < world => 200 =
		GET /f/a?op=OPEN => 200 =helloworld
		GET //f//a/?OP=open&Offset=3&length=4 => 200 =lowo
		GET /f/a?op=OPEN&offset=8&length=100 => 200 =ld
		GET /f/a?op=OPEN&length=0 => 200 =
		GET /f/a?op=OPEN&offset=10 => 403 "java.io.IOException" Offset=10
		GET /f/a?op=OPEN&offset=10&data=true => 200 =
		GET /f/a?op=OPEN&offset=11&data=true => 403 EOFException
		GET /f?op=OPEN => 404 FileNotFoundException
		GET /f/a?op=GETFILESTATUS => 200 "length":10 "permission":"644" "type":"FILE" "pathSuffix":"" "replication":3
		GET /f/a?op=LISTSTATUS => 200 "pathSuffix":""
		GET /f/a?op=GETFILECHECKSUM => 200 "algorithm":"MD5-of-0MD5-of-512CRC32C" "length":28
		GET /f/a?op=GETFILEBLOCKLOCATIONS => 200 "length":10 "storageTypes":["DISK","DISK","DISK"]
		GET /f/a?op=GET_BLOCK_LOCATIONS => 200 "fileLength":10 "urlString":"
		PUT /f/a?op=CREATE&overwrite=true&permission=1777&replication=2&blocksize=2097152 < new => 201
		GET /f/a?op=GETFILESTATUS => 200 "length":3 "permission":"1777" "replication":2 "blockSize":2097152
		PUT /f/none?op=CREATE&permission=0&replication=null => 201
		GET /f/none?op=GETFILESTATUS => 200 "permission":"0"
		GET /f/none?op=OPEN => 200 =
		PUT /f/no/parent?op=CREATE&createparent=false => 404 FileNotFoundException
		PUT /f/missing?op=CREATE&createflag=overwrite => 404 FileNotFoundException
		PUT /f/a/below?op=CREATE => 403 ParentNotDirectoryException
		POST /f/missing?op=APPEND < x => 404 "exception":"FileNotFoundException"
		POST /f/missing?op=APPEND&data=true => 404 "exception":"FileNotFoundException"`,
	"tree": `
		PUT /t/x?op=MKDIRS => 200 ={"boolean":true}
		GET /t/x?op=GETFILESTATUS => 200 "permission":"755" "type":"DIRECTORY"
		GET /t/x?op=LISTSTATUS => 200 "FileStatus":[
		GET /t/none?op=LISTSTATUS => 404 FileNotFoundException
		PUT /t/a?op=CREATE < aa => 201
		PUT /t/b?op=CREATE < bb => 201
		PUT /t/a?op=RENAME&destination=/t/b => 200 ={"boolean":false}
		PUT /t/a?op=RENAME&destination=/t/b&renameoptions=NONE => 403 FileAlreadyExistsException
		PUT /t/a?op=RENAME&destination=/t/b&renameoptions=OVERWRITE => 200 =
		PUT /t/c?op=CREATE < cc => 201
		POST /t/b?op=CONCAT&sources=/t/c => 200 =
		GET /t/b?op=OPEN => 200 =aacc
		POST /t/b?op=TRUNCATE&newlength=2 => 200 ={"boolean":true}
		PUT /t/b?op=RENAME&destination=/t/x/ => 200 ={"boolean":true}
		PUT /t/x/b?op=SETOWNER&owner=ann&group=staff => 200 =
		PUT /t/x/b?op=SETPERMISSION&permission=600 => 200 =
		PUT /t/x/b?op=SETTIMES&modificationtime=1000&accesstime=2000 => 200 =
		PUT /t/x/b?op=SETREPLICATION&replication=2 => 200 ={"boolean":true}
		GET /t/x/b?op=GETFILELINKSTATUS => 200 "owner":"ann" "group":"staff" "permission":"600" "modificationTime":1000 "accessTime":2000
		GET /t/x/b?op=GETLINKTARGET => 403 symbolic
		PUT /t?op=SETQUOTA&namespacequota=3 => 200 =
		GET /t?op=GETQUOTAUSAGE => 200 "fileAndDirectoryCount":3 "quota":3 "spaceQuota":-1
		GET /t?op=GETCONTENTSUMMARY => 200 "directoryCount":2 "fileCount":1 "length":2 "spaceConsumed":4
		PUT /t/more?op=MKDIRS => 403 NSQuotaExceededException
		DELETE /t?op=DELETE => 403 PathIsNotEmptyDirectoryException
		DELETE /t?op=DELETE&recursive=true => 200 ={"boolean":true}
		DELETE /t?op=DELETE => 200 ={"boolean":false}`,
	"users": `
		GET ?op=GETHOMEDIRECTORY => 200 ={"Path":"/user/` + auth.Self() + `"}
		GET /?op=GETHOMEDIRECTORY&user.name=ann&doas=bob => 200 ={"Path":"/user/bob"}
		GET /x?op=GETTRASHROOT&user.name=ann => 200 ={"Path":"/user/ann/.Trash"}
		GET /?op=GETTRASHROOTS&allusers=true => 200 ={"Paths":[]}
		PUT /user/ann/.Trash?op=MKDIRS&permission=777 => 200
		GET /?op=GETTRASHROOTS&allusers=true => 200 "path":"/user/ann/.Trash"
		GET /?op=GETTRASHROOTS&user.name=bob => 200 ={"Paths":[]}
		PUT /user/ann/.Trash/a?op=CREATE&user.name=ann&permission=600 < secret => 201
		GET /user/ann/.Trash/a?op=GETFILESTATUS => 200 "owner":"ann"
		GET /user/ann/.Trash/a?op=OPEN&user.name=bob => 403 AccessControlException
		GET /user/ann/.Trash/a?op=OPEN&user.name=bob&data=true => 403 AccessControlException
		PUT /theirs?op=CREATE&user.name=bob => 403 AccessControlException`,
	"ACLs": `
		PUT /acl?op=MKDIRS&permission=700 => 200
		GET /acl?op=CHECKACCESS&fsaction=r-x&user.name=ann => 403 AccessControlException
		PUT /acl?op=MODIFYACLENTRIES&aclspec=user:ann:r-x,default:user:bob:rwx => 200 =
		GET /acl?op=CHECKACCESS&fsaction=r-x&user.name=ann => 200 =
		GET /acl?op=GETFILESTATUS => 200 "aclBit":true "permission":"750"
		GET /acl?op=GETACLSTATUS => 200 "user:ann:r-x","group::---" "default:user:bob:rwx"
		PUT /acl/f?op=CREATE&permission=644&unmaskedpermission=666 => 201
		GET /acl/f?op=GETACLSTATUS => 200 "user:bob:rwx" "permission":"660"
		PUT /acl?op=REMOVEDEFAULTACL => 200 =
		PUT /acl?op=REMOVEACLENTRIES&aclspec=user:ann: => 200 =
		GET /acl?op=GETACLSTATUS => 200 "entries":["group::---"]
		PUT /acl?op=SETACL&aclspec=user::rwx,group::---,other::---,user:eve:r-- => 200 =
		PUT /acl?op=REMOVEACL => 200 =
		GET /acl?op=GETACLSTATUS => 200 "entries":[]`,
	"attributes": `
		PUT /x?op=MKDIRS => 200
		PUT /x?op=SETXATTR&xattr.name=user.a&xattr.value=0x4142&flag=CREATE => 200 =
		PUT /x?op=SETXATTR&xattr.name=user.a&xattr.value=1&flag=CREATE => 403
		PUT /x?op=SETXATTR&xattr.name=user.b&xattr.value=c;d&flag=CREATE,REPLACE => 200 =
		GET /x?op=GETXATTRS&xattr.name=user.a&encoding=base64 => 200 ={"XAttrs":[{"name":"user.a","value":"0sQUI="}]}
		GET /x?op=GETXATTRS => 200 "\"AB\"" "\"c;d\""
		PUT /x?op=REMOVEXATTR&xattr.name=user.a => 200 =
		GET /x?op=LISTXATTRS => 200 ={"XAttrNames":"[\"user.b\"]"}`,
	"snapshots": `
		PUT /s/d/a?op=CREATE < old => 201
		PUT /s/d?op=ALLOWSNAPSHOT => 200 =
		PUT /s/d?op=CREATESNAPSHOT&snapshotname=one => 200 ={"Path":"/s/d/.snapshot/one"}
		PUT /s/d?op=RENAMESNAPSHOT&oldsnapshotname=one&snapshotname=two => 200 =
		PUT /s/d/a?op=RENAME&destination=/s/d/b => 200
		GET /s/d/.snapshot/two/a?op=OPEN => 200 =old
		GET /s/d?op=GETSNAPSHOTDIFF&oldsnapshotname=two => 200 {"sourcePath":"a","targetPath":"b","type":"RENAME"}
		GET /s/d?op=GETSNAPSHOTDIFFLISTING&oldsnapshotname=two => 200 "targetPath":"b" "lastIndex":-1
		GET /s/d?op=GETSNAPSHOTLIST => 200 "fullPath":"/s/d/.snapshot/two"
		GET /?op=GETSNAPSHOTTABLEDIRECTORYLIST => 200 "parentFullPath":"/s" "snapshotNumber":1 "snapshotEnabled":true
		PUT /s/d?op=DISALLOWSNAPSHOT => 403 SnapshotException
		DELETE /s/d?op=DELETESNAPSHOT&snapshotname=two => 200 =
		PUT /s/d?op=DISALLOWSNAPSHOT => 200 =`,
	"the cluster": `
		GET /?op=GETSTATUS => 200 "capacity":
		GET /?op=GETSERVERDEFAULTS => 200 "blockSize":134217728 "checksumType":2
		GET /?op=GETSTORAGEPOLICY => 200 "name":"HOT"
		GET /?op=GETECPOLICY => 200 =null
		GET /?op=GETDELEGATIONTOKEN => 200 ={"Token":null}
		PUT /?op=SETECPOLICY&ecpolicy=RS-6-3-1024k => 400 UnsupportedOperationException
		PUT /l?op=CREATESYMLINK&destination=/ => 400 UnsupportedOperationException`,
	"bad requests": `
		GET / => 400 IllegalArgumentException
		GET /b?op=MKDIRS => 400 IllegalArgumentException
		GET /?op=OPEN&offset=-1 => 400 offset
		PUT /b?op=MKDIRS&permission=9 => 400 permission
		PUT /b?op=MKDIRS&x=%zz => 400 IllegalArgumentException
		DELETE /b?op=DELETE&recursive=yes => 400 recursive
		PUT /b?op=RENAME => 400 destination
		PUT /b?op=RENAME&destination=c => 400 absolute
		POST /b?op=TRUNCATE&newlength=null => 400 newlength
		PUT /b?op=SETOWNER => 400 empty
		PUT /b?op=SETACL&aclspec=who => 400 aclspec
		PUT /b?op=CREATE&blocksize=1000001 => 400 multiple
		PUT /b:c?op=CREATE => 400 InvalidPathException
		PUT /b/../c?op=CREATE&data=true => 400 InvalidPathException
		GET /b?op=GETFILESTATUS => 404 "javaClassName":"java.io.FileNotFoundException"`,
	"spellings": `
		PUT /n/c++?op=CREATE < a => 201
		POST /n/c%2B%2B?op=APPEND < b => 200
		POST /n/c++?op=APPEND < c => 200
		GET /n/c%2B%2B?op=OPEN => 200 =abc
		GET /n?op=GETCONTENTSUMMARY => 200 "fileCount":1
		GET /n?op=LISTSTATUS => 200 "pathSuffix":"c++"
		PUT /n/k=é?op=MKDIRS => 200
		GET /n/k%3D%C3%A9?op=GETFILESTATUS => 200 DIRECTORY
		GET /n/k=%C3%A9?op=GETFILESTATUS => 200 DIRECTORY`,
}

func TestOperations(t *testing.T) {
	s := start(t, clustertest.Options{})
	for name, lines := range scripts {
		s.run(name, func(s site) { s.script(lines) })
	}
	s.run("any legal name", func(s site) {
		names := []string{"a b", "100%", "%41", "1+1", "#1", "why?", "k=v&w", "a;b", "crème", "数据", "🐘", `"<b>"`, `a\b`, "...", "[x]{y}*"}
		for _, name := range names {
			from, to := "/names/from/"+url.PathEscape(name), "/names/"+url.PathEscape(name)
			s.call("PUT "+from+"?op=CREATE", name)
			s.call("PUT "+from+"?op=RENAME&destination="+url.QueryEscape("/names/"+name), "")
			if got := s.call("GET "+to+"?op=OPEN", "").body; got != name {
				s.Errorf("%s holds %q", name, got)
			}
		}
		var listing statuses
		s.decode("GET /names?op=LISTSTATUS", &listing)
		if want := slices.Sorted(slices.Values(append(names, "from"))); !slices.Equal(slices.Sorted(slices.Values(listing.names())), want) {
			s.Errorf("listed %q, want %q", listing.names(), want)
		}
	})
}

func TestListingsSpanPages(t *testing.T) {
	s := start(t, clustertest.Options{Workers: 1, Settings: map[string]string{"dfs.ls.limit": "3"}})
	var want []string
	for i := range 10 {
		want = append(want, fmt.Sprintf("%d +é", i))
		s.script("PUT /d/" + url.PathEscape(want[i]) + "?op=MKDIRS => 200")
	}
	var whole statuses
	s.decode("GET /d?op=LISTSTATUS", &whole)

	var batched []string
	batches := 0
	for after, more := "", true; more; batches++ {
		var batch struct {
			DirectoryListing struct {
				PartialListing   statuses
				RemainingEntries int
			}
		}
		s.decode("GET /d?op=LISTSTATUS_BATCH&startAfter="+url.QueryEscape(after), &batch)
		batched = append(batched, batch.DirectoryListing.PartialListing.names()...)
		after, more = batched[len(batched)-1], batch.DirectoryListing.RemainingEntries > 0
	}
	if !slices.Equal(whole.names(), want) || !slices.Equal(batched, want) || batches != 4 {
		t.Errorf("whole: %q\nin %d batches: %q\nwant %q, in 4", whole.names(), batches, batched, want)
	}
}
