/* Comes before every file of the image: with no outside symbols, no address needs a GOT. */
#pragma GCC visibility push(hidden)
