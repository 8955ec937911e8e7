# The fake machine.

# Its threads take turns that ThreadSanitizer must not see, so its own state would look raced.
$(BUILD)/tsan/tests/fake/%.o: HOST_FLAGS += -fno-sanitize=thread
