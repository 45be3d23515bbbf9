CFLAGS = -Oz

calculator: main.o evaluate.o
	$(CC) $(CFLAGS) $^ -o $@

main.o evaluate.o: evaluate.h

.PHONY: clean
clean:
	rm -f calculator *.o
