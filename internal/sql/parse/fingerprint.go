package parse

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// Fingerprint is a hash of SQL that ignores formatting, comments, a closing
// semicolon, and the case of keywords and bare names. The SQL need not parse.
func Fingerprint(sql string, d Dialect) string {
	w := borrowWorkspace()
	defer w.release()
	w.tokens, _ = AppendTokens(w.tokens, sql, d) // an Invalid token counts as its text
	canonical := w.bytes
	for _, token := range normalize(w.tokens, sql, d) {
		canonical = append(binary.AppendUvarint(canonical, uint64(len(token.Key))), token.Key...)
	}
	w.bytes = canonical
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:16])
}

// Normalized gives the tokens that Fingerprint hashes. Every one has a Key, which
// is the same for two tokens that differ in nothing that matters.
func Normalized(sql string, d Dialect) []Token {
	tokens, _ := Lex(sql, d) // an Invalid token counts as its text
	return normalize(tokens, sql, d)
}

func normalize(tokens []Token, sql string, d Dialect) []Token {
	for len(tokens) > 0 && tokens[len(tokens)-1].Key == ";" {
		tokens = tokens[:len(tokens)-1]
	}
	inPath := false
	for i := range tokens {
		token := &tokens[i]
		if d == Snowflake || d == Databricks {
			inPath = token.Key == ":" || d == Snowflake && token.Key == "]" || inPath && continuesPath(tokens[i-1], *token)
		}
		switch {
		case token.Kind == Number:
			token.Key = upperASCII(token.Text(sql))
		case token.Key == "" || inPath: // the keys of a path such as v:Name are case-sensitive
			token.Key = token.Text(sql)
		}
	}
	return tokens
}

func continuesPath(previous, token Token) bool {
	switch previous.Key {
	case ":", ".", "[":
		return true
	}
	return token.Key == "." || token.Key == "[" || token.Key == "]"
}
