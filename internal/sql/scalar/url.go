package scalar

import (
	"slices"
	"strconv"
	"strings"
)

// protocols are those that Java's URL knows. Hive gives NULL for any other.
var protocols = []string{"http", "https", "ftp", "file", "mailto"}

// urlPart decodes nothing and checks little, unlike net/url.
func urlPart(url, part string) any {
	protocol, rest, _ := strings.Cut(trimBlanks(url), ":")
	if protocol = strings.ToLower(protocol); !slices.Contains(protocols, protocol) || !strings.Contains(url, ":") {
		return nil
	}
	file, fragment, hasFragment := strings.Cut(rest, "#")
	authority, hasAuthority := "", strings.HasPrefix(file, "//")
	if hasAuthority {
		end := 2 + strings.IndexAny(file[2:]+"/", "/?")
		authority, file = file[2:end], file[end:]
	}
	path, query, hasQuery := strings.Cut(file, "?")
	user, host, hasUser := strings.Cut(authority, "@")
	if !hasUser {
		host = authority
	}
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		if _, err := strconv.ParseUint(host[colon+1:], 10, 31); err != nil && colon+1 < len(host) {
			return nil
		}
		host = host[:colon]
	}
	switch part {
	case "PROTOCOL":
		return protocol
	case "AUTHORITY":
		return OrNil(authority, hasAuthority)
	case "USERINFO":
		return OrNil(user, hasUser)
	case "HOST":
		return host
	case "FILE":
		return file
	case "PATH":
		return path
	case "QUERY":
		return OrNil(query, hasQuery)
	case "REF":
		return OrNil(fragment, hasFragment)
	}
	return nil
}

func urlParameter(url, part, key string) any {
	if query, ok := urlPart(url, part).(string); ok && part == "QUERY" {
		for pair := range strings.SplitSeq(query, "&") {
			if value, found := strings.CutPrefix(pair, key+"="); found {
				return value
			}
		}
	}
	return nil
}
