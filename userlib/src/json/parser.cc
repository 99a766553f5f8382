// SPDX-License-Identifier: MIT
/*
 * RapidJSON's reader, between an input and a builder. It runs without recursion and allocates
 * nothing, and this file needs no C++ library, so C programs link as they would without it.
 */
#include <errno.h>

#define RAPIDJSON_NEW(type) nullptr
#define RAPIDJSON_DELETE(object) (void)(object)
#define RAPIDJSON_ASSERT(condition) (void)0 /* one would abort on a string of 4 GiB */
#include <rapidjson/reader.h>

#include "base/compiler.h"
#include "json/parser.h"
#include "json/plain.h"
#include "json/word.h"

/* In situ, the reader hands unescaped strings to the stream, which can grow or fail safely. */
constexpr unsigned int FLAGS = rapidjson::kParseIterativeFlag | rapidjson::kParseInsituFlag |
			       rapidjson::kParseValidateEncodingFlag |
			       rapidjson::kParseStopWhenDoneFlag;

namespace
{
/* RapidJSON's concept of a stream. It is small, so that a copy can live in registers. */
struct Stream {
	using Ch = char;

	json_input *in;
	const char *at;
	char *to;

	char Peek()
	{
		if (unlikely(!*at) && at == in->end)
			at = shmgc__input_refill(in, at);
		return *at;
	}

	char Take()
	{
		char c = Peek();

		if (likely(c))
			at++;
		return c;
	}

	size_t Tell() const
	{
		return input_offset(in, at);
	}

	void start_token(size_t offset)
	{
		in->token_offset = offset;
		to = in->token;
	}

	/* The opening quote has been taken. */
	char *PutBegin()
	{
		start_token(Tell() - 1);
		return to;
	}

	void Put(char c)
	{
		if (unlikely(to == in->token_end))
			to = shmgc__input_grow_token(in);
		*to++ = c;
	}

	/* The token may have moved, and the reader would cut its size to 32 bits. */
	size_t PutEnd(char *)
	{
		in->token_size = to - in->token - 1;
		return to - in->token;
	}
};

/* RapidJSON's concept of an encoding. It takes a whole run of plain bytes for one character. */
struct Encoding : rapidjson::UTF8<> {
	using UTF8::Validate;

	/* In situ, the two are one stream. */
	static bool Validate(Stream &from, Stream &to)
	{
		size_t left = from.in->end - from.at, room = to.in->token_end - to.to;
		size_t size = copy_plain(to.to, from.at, left < room ? left : room);

		from.at += size;
		to.to += size;
		return size || UTF8::Validate<Stream, Stream>(from, to);
	}
};

/* RapidJSON's concept of a handler. Each call says whether to go on. */
struct Handler {
	Stream &stream;
	shmgc_builder *builder;
	json_fault fault;
	bool after_key;

	bool accept_token(int result)
	{
		after_key = false;
		if (result)
			fault = FAULT_REFUSED;
		return !result;
	}

	/* For a token of @size bytes that the stream has passed, but not gathered. */
	bool accept(int result, size_t size = 0)
	{
		if (result)
			stream.start_token(stream.Tell() - size);
		return accept_token(result);
	}

	bool Null()
	{
		return accept(shmgc_build_null(builder), strlen("null"));
	}

	bool Bool(bool truth)
	{
		return accept(shmgc_build_bool(builder, truth), strlen(truth ? "true" : "false"));
	}

	bool String(const char *, size_t, bool)
	{
		json_input *in = stream.in;

		if (input_failed(in))
			return accept_token(-1);
		if (accept_token(shmgc_build_string(builder, in->token, in->token_size)))
			return true;
		/* The reader has checked the UTF-8, but lets the second half of a pair stand alone. */
		if (errno == EILSEQ)
			fault = FAULT_SURROGATE;
		return false;
	}

	bool Key(const char *text, size_t size, bool copy)
	{
		after_key = String(text, size, copy);
		return after_key;
	}

	bool Word()
	{
		after_key = false;
		fault = shmgc__build_word(builder, stream.in->token, stream.in->token_size);
		return fault == FAULT_NONE;
	}

	bool StartObject()
	{
		return accept(shmgc_build_dict(builder));
	}

	bool StartArray()
	{
		return accept(shmgc_build_list(builder));
	}

	bool EndObject(size_t)
	{
		return accept(shmgc_build_end(builder));
	}

	bool EndArray(size_t)
	{
		return accept(shmgc_build_end(builder));
	}
};

/* The reader's stack has two words a level, and the builder refuses the first level too many. */
struct FixedStack {
	rapidjson::SizeType words[2 * (SHMGC_DEPTH_MAX + 2)];

	void *Realloc(void *, size_t, size_t)
	{
		return words;
	}

	static void Free(void *)
	{
	}
};

using Parser = rapidjson::GenericReader<Encoding, Encoding, FixedStack>;
} // namespace

namespace rapidjson
{
template <> struct StreamTraits<Stream> {
	enum {
		copyOptimization = 1
	};
};

/*
 * Replaces the reader's own scan of a number, which refuses integers of over 308 digits and 0e999
 * even when it is asked only for their text, and takes "NInf" and "NaN.5".
 */
template <> template <> void Parser::ParseNumber<FLAGS>(Stream &stream, Handler &handler)
{
	Stream s = stream;
	size_t size = 0;

	s.start_token(s.Tell());
	for (; continues_word(s.Peek(), size); size++)
		s.Put(s.Take());
	s.Put('\0');
	s.PutEnd(nullptr);
	stream = s;
	if (!size)
		SetParseError(kParseErrorValueInvalid, s.Tell());
	else if (!handler.Word())
		SetParseError(kParseErrorTermination, s.Tell());
}
} // namespace rapidjson

static json_fault fault_of(const rapidjson::ParseResult &result, Handler &handler)
{
	using namespace rapidjson;
	char next = handler.stream.Peek();

	switch (result.Code()) {
	case kParseErrorObjectMissName:
		return next == '}' ? FAULT_TRAILING_COMMA : FAULT_NO_KEY;
	case kParseErrorObjectMissColon:
		return FAULT_NO_COLON;
	case kParseErrorObjectMissCommaOrCurlyBracket:
		return FAULT_NO_OBJECT_END;
	case kParseErrorArrayMissCommaOrSquareBracket:
		return FAULT_NO_LIST_END;
	case kParseErrorStringUnicodeEscapeInvalidHex:
		return FAULT_ESCAPE;
	case kParseErrorStringUnicodeSurrogateInvalid:
		return FAULT_SURROGATE;
	case kParseErrorStringMissQuotationMark:
		return FAULT_CONTROL;
	/* A control character is the first of these in RapidJSON 1.1.0, and the second since. */
	case kParseErrorStringEscapeInvalid:
		return result.Offset() == handler.stream.Tell() ? FAULT_CONTROL : FAULT_ESCAPE;
	case kParseErrorStringInvalidEncoding:
		return result.Offset() == handler.stream.Tell() ? FAULT_CONTROL : FAULT_UTF8;
	case kParseErrorValueInvalid:
		if (next && handler.stream.Tell() && continues_word(handler.stream.at[-1], 0))
			return FAULT_LITERAL;
		return next == ']' && !handler.after_key ? FAULT_TRAILING_COMMA : FAULT_NO_VALUE;
	default:
		return FAULT_NO_VALUE;
	}
}

json_fault shmgc__parse_document(json_input *in, shmgc_builder *builder, uint64_t *offset)
{
	Stream stream = { in, in->at, in->token };
	Handler handler = { stream, builder, FAULT_NONE, false };
	FixedStack stack;
	Parser parser(&stack, sizeof(stack.words));
	rapidjson::ParseResult result = parser.Parse<FLAGS>(stream, handler);
	json_fault fault = handler.fault;

	*offset = fault ? in->token_offset : result.Offset();
	if (!fault && result.IsError())
		fault = fault_of(result, handler);
	in->at = stream.at;
	return fault;
}
