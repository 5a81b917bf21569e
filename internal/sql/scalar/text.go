package scalar

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/language"
)

func upper(text string) any { return cases.Upper(language.Und).String(text) }
func lower(text string) any { return cases.Lower(language.Und).String(text) }

func capitalize(text string) any {
	starts := true
	return strings.Map(func(r rune) rune {
		if starts {
			r = unicode.ToTitle(r)
		}
		starts = unicode.IsSpace(r) && r != '\u00a0'
		return r
	}, lower(text).(string))
}

// reverse goes by code points, where DuckDB keeps an accent with its letter.
func reverse(text string) any {
	runes := []rune(text)
	slices.Reverse(runes)
	return string(runes)
}

func soundex(text string) any {
	const digits = "0123012-02245501262301-202" // from A to Z; H and W do not part letters of one digit
	var code []byte
	var last byte
	for _, r := range strings.ToUpper(text) {
		switch {
		case !unicode.IsLetter(r):
			continue
		case r > 'Z':
			return nil
		}
		digit := digits[r-'A']
		if code == nil {
			code = append(code, byte(r))
		} else if digit > '0' && digit != last {
			code = append(code, digit)
		}
		if digit != '-' {
			last = digit
		}
	}
	if code == nil {
		return ""
	}
	return string(append(code, "000"...)[:4])
}

func hashCode(text string) any {
	var code int32
	for _, c := range []byte(text) {
		code = code*31 + int32(int8(c))
	}
	return int64(code)
}

// levenshtein counts code points, where DuckDB counts bytes.
func levenshtein(from, to string) any {
	target := []rune(to)
	row := make([]int64, len(target)+1)
	for j := range row {
		row[j] = int64(j)
	}
	for _, r := range from {
		diagonal := row[0]
		row[0]++
		for j, s := range target {
			if r != s {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(target)]
}

// substringIndex returns what is before the count'th delimiter or, counting from the end, after it.
func substringIndex(text, delimiter string, count int64) any {
	if delimiter == "" || count == 0 {
		return ""
	}
	if count > 0 {
		at := -1
		for ; count > 0; count-- {
			next := strings.Index(text[at+1:], delimiter)
			if next < 0 {
				return text
			}
			at += next + 1
		}
		return text[:at]
	}
	at := len(text)
	for ; count < 0; count++ {
		if at = strings.LastIndex(text[:min(at-1+len(delimiter), len(text))], delimiter); at < 0 {
			return text
		}
	}
	return text[at+len(delimiter):]
}

// sha2 has the sizes that DuckDB lacks.
func sha2(data []byte, bits int64) any {
	switch bits {
	case 224:
		return fmt.Sprintf("%x", sha256.Sum224(data))
	case 384:
		return fmt.Sprintf("%x", sha512.Sum384(data))
	case 512:
		return fmt.Sprintf("%x", sha512.Sum512(data))
	}
	return nil
}

// unbase64 takes either alphabet, ends at padding and skips anything else.
func unbase64(text string) any {
	text, _, _ = strings.Cut(text, "=")
	text = strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '+' && r != '/' {
			return -1
		}
		return r
	}, strings.NewReplacer("-", "+", "_", "/").Replace(text))
	if len(text)%4 == 1 {
		text = text[:len(text)-1]
	}
	data, _ := base64.RawStdEncoding.DecodeString(text)
	return data
}

func charset(name string) (encoding.Encoding, error) {
	switch strings.ToUpper(name) {
	case "UTF-8", "UTF8":
		return utf.UTF8, nil
	case "ISO-8859-1":
		return charmap.ISO8859_1, nil
	case "UTF-16BE":
		return utf.UTF16(utf.BigEndian, utf.IgnoreBOM), nil
	case "UTF-16LE":
		return utf.UTF16(utf.LittleEndian, utf.IgnoreBOM), nil
	}
	return nil, fmt.Errorf("the character set %.40q is not supported; UTF-8, ISO-8859-1, UTF-16BE and UTF-16LE are", name)
}

func encode(text, name string) any {
	set, err := charset(name)
	if err != nil {
		return err
	}
	data, err := set.NewEncoder().Bytes([]byte(text))
	if err != nil {
		return fmt.Errorf("encode: %.40q cannot be written in %s", text, name)
	}
	return data
}

func decode(data []byte, name string) any {
	set, err := charset(name)
	if err == nil {
		data, err = set.NewDecoder().Bytes(data)
	}
	if err != nil {
		return err
	}
	return string(data)
}
