/* A search whose whole state is in two registers. */
int main(void) {
    unsigned long state = 1;
    while (state) state ^= state << 13, state ^= state >> 7, state ^= state << 17;
}
