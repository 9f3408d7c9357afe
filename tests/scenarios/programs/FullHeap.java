/** Fills its heap, and goes on allocating. With "room" it fills only a third, and so gets on. */
public class FullHeap {
    static Object[] kept;
    static volatile Object garbage;

    public static void main(String[] arguments) {
        System.out.println("begun");
        long count = arguments.length > 0 ? Runtime.getRuntime().maxMemory() / 3 / 32 : Long.MAX_VALUE;
        try {
            while (count-- > 0) kept = new Object[] {kept, null, null, null};
        } catch (OutOfMemoryError full) {
            release(4000);
        }
        while (true) {
            try {
                garbage = new long[1000];
            } catch (OutOfMemoryError full) {
                release(1);
            }
        }
    }

    static void release(int count) {
        while (count-- > 0) kept = (Object[]) kept[0];
    }
}
