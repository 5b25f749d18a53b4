package library;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;

/** Starts the web server and the database, stores a book, and stops. */
@SpringBootApplication
public class Library {
    public static void main(String[] args) {
        try (var context = SpringApplication.run(Library.class, args)) {
            var shelf = context.getBean(Shelf.class);
            shelf.add(new Book("Persuasion"));
            System.out.println("books: " + shelf.find("Persuasion").size());
        }
    }
}
