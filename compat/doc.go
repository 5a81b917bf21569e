// Package compat tests Howdah against Apache Hadoop's real clients and servers.
// The tests need Java and Maven, and install the rest:
//
//	go test -tags compat -count 1 ./compat
package compat
